package io.fanfold.query;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Json;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.plan.Source;
import java.util.List;
import java.util.OptionalLong;

/** Whether and how to count the rows that pass a query's filters. */
public enum Count {
    NONE,
    EXACT,
    /** The planner's estimate, which scans nothing but the smallest tables. */
    PLANNED;

    /** Up to this size a shard's rows are counted: the planner never says 0, and takes a new table for ten pages. */
    private static final int FEW_ROWS = 100;

    /** Statements to put before another in the same snapshot, with their semicolons. */
    Sql statement(Source source) {
        return switch (this) {
            case NONE -> new Sql();
            case EXACT -> new Sql("SELECT count(*)").add(source.from()).add("; ");
            case PLANNED ->
                new Sql("SELECT CASE WHEN NOT EXISTS (SELECT FROM "
                                + source.table().sql() + " OFFSET " + FEW_ROWS + ") THEN (SELECT count(*)")
                        .add(source.from())
                        .add(") END; EXPLAIN (FORMAT JSON) SELECT")
                        .add(source.from())
                        .add("; ");
        };
    }

    /** How many results {@link #statement} has. */
    int results() {
        return switch (this) {
            case NONE -> 0;
            case EXACT -> 1;
            case PLANNED -> 2;
        };
    }

    /** The sum over the shards, each of whose first results are those of {@link #statement}. */
    OptionalLong total(List<List<List<Row>>> results) {
        if (this == NONE) {
            return OptionalLong.empty();
        }
        long sum = 0;
        long least = 0;
        for (List<List<Row>> shard : results) {
            Row counted = shard.get(0).get(0);
            if (counted.field(0) != null) {
                sum += counted.number(0);
            } else {
                long planned = Json.read(requireNonNull(shard.get(1).get(0).field(0)), JsonNode.class)
                        .at("/0/Plan/Plan Rows")
                        .asLong();
                // 1 stands for anything less too. One PostgreSQL would round up once, not on each shard.
                sum += planned > 1 ? planned : 0;
                least = Math.max(least, planned);
            }
        }
        return OptionalLong.of(Math.max(sum, least));
    }
}
