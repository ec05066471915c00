package io.fanfold.schema;

/** The ID format: {@code seed × 10^12 + counter}. */
public final class Ids {
    public static final long PER_SEED = 1_000_000_000_000L;
    public static final int SEEDS = 1000;

    private Ids() {}

    /** An adopted database may hold negative IDs, which belong to seed 0. Past the last seed this is {@link #SEEDS}. */
    public static int seedOf(long id) {
        return (int) Math.min(Math.max(id, 0) / PER_SEED, SEEDS);
    }

    public static long first(int seed) {
        return seed * PER_SEED + 1;
    }

    public static long last(int seed) {
        return (seed + 1) * PER_SEED - 1;
    }
}
