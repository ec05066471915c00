package io.fanfold.schema;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A table that Fanfold serves.
 *
 * @param parent the sharded table that this one is a child of
 * @param idColumn the column that holds the table's own IDs; a child may have none
 * @param seedColumns the columns whose value, unless null, is an ID of the shard that holds the row
 */
public record Table(
        Relation relation,
        boolean sharded,
        @Nullable String parent,
        @Nullable String idColumn,
        List<String> seedColumns) {
    public String name() {
        return relation.name();
    }

    public String sql() {
        return relation.sql();
    }

    public boolean isRoot() {
        return sharded && parent == null;
    }
}
