package io.fanfold.bench;

import java.util.List;

/**
 * A system under test.
 *
 * @param variants its names at the peers' front, one for each tuning; the best one counts. None for Fanfold.
 */
record Contestant(String name, int port, List<String> variants, boolean sharded) {
    static final String FANFOLD = "Fanfold";
    static final String SHARDING_SPHERE = "shardingsphere";
    static final String ONE = "One PostgreSQL";

    boolean isFanfold() {
        return name.equals(FANFOLD);
    }
}
