package io.fanfold.locality;

import java.util.Map;

/**
 * How the rows of a table or of a query lie on the shards.
 *
 * @param split whether each shard has its part of the rows; if not, each has them all
 * @param seeds the columns, by number, whose value names the row's shard, and whether each is never null
 * @param unsureOfNulls whether rows were grouped by such a column, so that those in which it is null are wrong
 */
record Distribution(boolean split, Map<Integer, Boolean> seeds, boolean unsureOfNulls) {
    static final Distribution WHOLE = new Distribution(false, Map.of(), false);

    static Distribution split(Map<Integer, Boolean> seeds) {
        return new Distribution(true, seeds, false);
    }
}
