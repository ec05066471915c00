package io.fanfold.write;

import io.fanfold.metadata.Ticks;
import java.util.UUID;

/**
 * Names a write that commits in two phases.
 *
 * @param tick when its commit began
 * @param origin one run of one coordinator; in format 1, which had neither tick nor sequence, the whole name
 * @param sequence counts that coordinator's transactions
 */
record TransactionId(long tick, UUID origin, long sequence) {
    private static final long NO_TICK = -1;

    static TransactionId ofFormatOne(UUID name) {
        return new TransactionId(NO_TICK, name, 0);
    }

    boolean isFormatOne() {
        return tick == NO_TICK;
    }

    /** Whether it is too old to be decided: what is known of it may have been collected. */
    boolean isStale(long now) {
        return !isFormatOne() && tick < now - Ticks.DAY;
    }
}
