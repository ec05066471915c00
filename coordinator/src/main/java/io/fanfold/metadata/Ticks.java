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
        return decode(transaction.read(span(transaction.keys()).withoutConflicts()));
    }

    public static void advance(MetadataTransaction transaction, long from, long by) {
        if (decode(transaction.read(span(transaction.keys()))) == from) {
            transaction.set(transaction.keys().tick(), Tuple.from(from + by).pack());
        }
    }

    /** For a transaction that must not commit once the tick has advanced. */
    public static Span span(Keys keys) {
        return Span.key(keys.tick());
    }

    /** The tick in a key that was read; 0 if there is no such key. */
    public static long decode(List<KeyValue> tick) {
        return tick.isEmpty() ? 0 : Tuple.fromBytes(tick.get(0).getValue()).getLong(0);
    }
}
