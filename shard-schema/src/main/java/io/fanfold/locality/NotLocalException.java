package io.fanfold.locality;

/** Why running a statement on each shard may not add up to running it once. The message continues "it ...". */
final class NotLocalException extends RuntimeException {
    private static final long serialVersionUID = 1;

    NotLocalException(String reason) {
        super(reason, null, false, false);
    }
}
