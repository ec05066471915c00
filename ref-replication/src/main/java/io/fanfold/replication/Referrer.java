package io.fanfold.replication;

import static io.fanfold.database.Quote.identifier;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.ForeignKey;
import io.fanfold.schema.RowSecurity;
import io.fanfold.schema.Table;
import java.util.List;

/** A sharded table's foreign key to a reference table. */
record Referrer(Table table, ForeignKey key, Table target) {
    static List<Referrer> of(Catalog catalog, Table target) {
        return catalog.sharded().stream()
                .flatMap(table -> table.relation().foreignKeys().stream()
                        .filter(key -> key.target().equals(target.name()))
                        .map(key -> new Referrer(table, key, target)))
                .toList();
    }

    /**
     * Fails if a row on the shard names one of the {@code gone} rows, and the copy no longer has that key.
     *
     * @param gone a subquery with the columns of the reference table
     */
    void refuseOrphans(Session shard, String gone, Object... parameters) {
        RowSecurity.lifted(shard, List.of(table.sql()), () -> refuseVisibleOrphans(shard, gone, parameters));
    }

    private void refuseVisibleOrphans(Session shard, String gone, Object... parameters) {
        String goneKey = columns("gone", key.targetColumns());
        List<String> orphaned = shard.texts(
                """
                SELECT ROW(%1$s)::text FROM %2$s gone
                WHERE NOT EXISTS (SELECT FROM %3$s kept WHERE (%4$s) = (%1$s))
                  AND EXISTS (SELECT FROM %5$s child WHERE (%6$s) = (%1$s)) LIMIT 1
                """.formatted(
                                goneKey,
                                gone,
                                target.sql(),
                                columns("kept", key.targetColumns()),
                                table.sql(),
                                columns("child", key.columns())),
                parameters);
        if (!orphaned.isEmpty()) {
            throw new FanfoldException(
                            ErrorCode.CONSTRAINT_CONFLICT,
                            "23503",
                            "Removing a key of \"" + target.name() + "\" violates foreign key constraint \""
                                    + key.name() + "\" on table \"" + table.name() + "\"")
                    .withDetails("Key (" + String.join(", ", key.targetColumns()) + ")=" + orphaned.get(0)
                            + " is still referenced on " + shard.label() + ".");
        }
    }

    static String columns(String alias, List<String> names) {
        return names.stream().map(name -> alias + "." + identifier(name)).collect(joining(", "));
    }
}
