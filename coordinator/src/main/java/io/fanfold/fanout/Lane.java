package io.fanfold.fanout;

/** Each kind of work has its own connections to a database, so that none can starve another. */
public enum Lane {
    /** Requests that end within their deadline. Its size is {@code --pool-size}. */
    REQUEST(0),
    /** Reads that stream for as long as a client takes. */
    STREAM(16),
    EXPORT(4),
    /** Single statements. Their thread waits for nothing else meanwhile, so it may hold connections of other lanes. */
    ERRAND(4);

    private final int size;

    Lane(int size) {
        this.size = size;
    }

    int size(int requestPoolSize) {
        return this == REQUEST ? requestPoolSize : size;
    }
}
