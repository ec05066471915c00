package io.fanfold.replication;

import static io.fanfold.database.Quote.identifiers;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Table;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Lets a transaction at the source delete or re-key rows that sharded rows could refer to.
 *
 * <p>Checking the shards and then committing would race with an insert that names the row. So the same rows are also
 * changed in each shard's copy, in transactions that commit together with the source's. That takes the row locks that
 * foreign key checks wait for. The replicated change then finds no row, and is skipped.
 */
public record KeyRelease(List<Change> changes) {
    /** Makes the guards record such changes, not refuse them, for the rest of the transaction. */
    public static final String COLLECT = "SET LOCAL fanfold.guard = 'collect'";

    /** Rows as text; a deleted row has no new one. */
    public record Change(
            String table, String oldRow, @Nullable String newRow) {}

    /** What this transaction has done since {@link #COLLECT}. */
    public static KeyRelease collected(Session reference) {
        return new KeyRelease(
                reference.list("""
                WITH taken AS (DELETE FROM _fanfold.released RETURNING *)
                SELECT relation, old_row #>> '{}', new_row #>> '{}' FROM taken ORDER BY position
                """, row -> new Change(row.getString(1), row.getString(2), row.getString(3))));
    }

    /** Call within a transaction, on a shard that has caught up. Fails if one of its rows refers to a released key. */
    public void applyTo(Session shard, Catalog catalog) {
        shard.execute("SET LOCAL session_replication_role = replica");
        changes.stream().collect(Collectors.groupingBy(Change::table)).forEach((name, own) -> {
            Table table = catalog.table(name);
            String rows = "unnest(?::" + table.sql() + "[])";
            String oldRows = Quote.array(own.stream().map(Change::oldRow).toList());
            String newRows = Quote.array(
                    own.stream().map(Change::newRow).filter(Objects::nonNull).toList());
            List<String> key = table.relation().primaryKey();
            String columns = identifiers(table.relation().storedColumns());
            shard.update(
                    "DELETE FROM %s t USING %s gone WHERE (%s) = (%s)"
                            .formatted(table.sql(), rows, Referrer.columns("t", key), Referrer.columns("gone", key)),
                    oldRows);
            shard.update(
                    "INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM %3$s"
                            .formatted(table.sql(), columns, rows),
                    newRows);
            Referrer.of(catalog, table).forEach(referrer -> referrer.refuseOrphans(shard, rows, oldRows));
        });
    }
}
