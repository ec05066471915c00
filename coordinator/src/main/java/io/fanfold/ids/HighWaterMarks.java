package io.fanfold.ids;

import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.schema.Ids;

/** The layer that keeps, off the shards, how far each counter may ever have gone. */
final class HighWaterMarks {
    /** A mark stays at least half of this ahead, so IDs go on while the store is down. A restart skips this many. */
    static final long STEP = 100_000_000;

    private HighWaterMarks() {}

    /** @param before zero for a counter that is new */
    record Raise(long before, long after) {}

    /** Raising twice after an unknown commit only skips more IDs. */
    static Raise raise(MetadataTransaction transaction, int seed, String counter, long reached, boolean jumping) {
        byte[] key = transaction.keys().highWaterMark(seed, counter);
        long before = transaction
                .get(key)
                .map(value -> Tuple.fromBytes(value).getLong(0))
                .orElse(0L);
        long from = Math.max(Math.max(reached, Ids.first(seed) - 1), jumping ? before : 0);
        long after = Math.max(before, Math.min(from + STEP, Ids.last(seed)));
        transaction.set(key, Tuple.from(after).pack());
        return new Raise(before, after);
    }
}
