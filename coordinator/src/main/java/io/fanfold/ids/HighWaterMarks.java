package io.fanfold.ids;

import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Span;
import io.fanfold.schema.Ids;

/**
 * The layer that keeps, off the shards, how far any counter of a seed may ever have gone. One mark serves all its
 * counters, so it holds whatever a script renames, drops or makes anew.
 */
final class HighWaterMarks {
    /** A mark stays at least half of this ahead, so IDs go on while the store is down. A restart skips this many. */
    static final long STEP = 100_000_000;

    private HighWaterMarks() {}

    /** @param before zero for a seed that is new */
    record Raise(long before, long after) {}

    /** Raising twice after an unknown commit only skips more IDs. */
    static Raise raise(MetadataTransaction transaction, int seed, long reached, boolean jumping) {
        long before = read(transaction, seed);
        long from = Math.max(Math.max(reached, Ids.first(seed) - 1), jumping ? before : 0);
        return new Raise(before, write(transaction, seed, before, Math.min(from + STEP, Ids.last(seed))));
    }

    /** For a store that was restored, and has lost a raise that the shard still knows of. */
    static long restore(MetadataTransaction transaction, int seed, long ceiling) {
        return write(transaction, seed, read(transaction, seed), ceiling);
    }

    /** Format 1 kept a mark for each counter. */
    private static long read(MetadataTransaction transaction, int seed) {
        return transaction.read(Span.of(transaction.keys().highWaterMarks(seed))).stream()
                .mapToLong(mark -> Tuple.fromBytes(mark.getValue()).getLong(0))
                .max()
                .orElse(0);
    }

    private static long write(MetadataTransaction transaction, int seed, long before, long wanted) {
        if (wanted > before) {
            transaction.set(
                    transaction.keys().highWaterMarks(seed).pack(""),
                    Tuple.from(wanted).pack());
        }
        return Math.max(before, wanted);
    }
}
