package io.fanfold.metadata;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.tuple.Tuple;
import java.time.Duration;
import java.util.List;

/**
 * The layer by which things age. Any coordinator advances the tick once it has seen it stand for {@link #LENGTH}. So no
 * clocks are compared, and restarts can only make things live longer.
 */
public final class Ticks {
    public static final Duration LENGTH = Duration.ofMinutes(5);
    /** What is this many ticks old is at least a day old. */
    public static final long DAY = Duration.ofHours(24).dividedBy(LENGTH) + 1;

    private Ticks() {}

    public static long now(MetadataTransaction transaction) {
        return read(transaction, Span.key(transaction.keys().tick()).withoutConflicts());
    }

    public static void advance(MetadataTransaction transaction, long from, long by) {
        if (read(transaction, Span.key(transaction.keys().tick())) == from) {
            transaction.set(transaction.keys().tick(), Tuple.from(from + by).pack());
        }
    }

    private static long read(MetadataTransaction transaction, Span key) {
        List<KeyValue> tick = transaction.read(key);
        return tick.isEmpty() ? 0 : Tuple.fromBytes(tick.get(0).getValue()).getLong(0);
    }
}
