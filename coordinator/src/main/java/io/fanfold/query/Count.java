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
    /** The planner's estimate, which scans nothing. */
    PLANNED;

    /** A statement to put before another in the same snapshot, with its semicolon. */
    Sql statement(Source source) {
        return switch (this) {
            case NONE -> new Sql();
            case EXACT -> new Sql("SELECT count(*)").add(source.from()).add("; ");
            case PLANNED ->
                new Sql("EXPLAIN (FORMAT JSON) SELECT").add(source.from()).add("; ");
        };
    }

    /** The sum over the shards, each of whose first result is that of {@link #statement}. */
    OptionalLong total(List<List<List<Row>>> results) {
        if (this == NONE) {
            return OptionalLong.empty();
        }
        return OptionalLong.of(results.stream()
                .map(shard -> shard.get(0).get(0))
                .mapToLong(row -> this == EXACT
                        ? row.number(0)
                        : Json.read(requireNonNull(row.field(0)), JsonNode.class)
                                .at("/0/Plan/Plan Rows")
                                .asLong())
                .sum());
    }
}
