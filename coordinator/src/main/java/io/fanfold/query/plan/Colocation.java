package io.fanfold.query.plan;

import static io.fanfold.database.Quote.identifier;

import io.fanfold.fanout.Sql;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.ForeignKey;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Table;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Whether rows are on the shard of the rows that they refer to. A foreign key that each shard has validated proves it.
 * Under one that is {@code NOT VALID} or {@code NOT ENFORCED}, a row may be anywhere.
 */
record Colocation(Catalog catalog) {
    /** Whether a value of the column tells the shard of every row that has it. */
    boolean namesShard(Table table, String column) {
        return column.equals(table.idColumn())
                || (table.seedColumns().contains(column) && leadsToId(table, column, new HashSet<>()));
    }

    /** Conditions that fail on a shard with rows that a join by the key would miss. None, if the key rules that out. */
    Stream<Sql> checks(Table table, ForeignKey key) {
        return key.columns().stream()
                .filter(column -> table.relation().column(column).mayDangle()
                        && table.seedColumns().contains(column)
                        && catalog.table(key.target()).sharded())
                .map(column -> new Sql("(SELECT CASE WHEN seed > 0 AND lowest / " + Ids.PER_SEED
                                + " < seed OR highest / " + Ids.PER_SEED + " > seed THEN _fanfold.refuse('FF009', ")
                        .constant("Rows cannot be embedded by the foreign key " + key.name()
                                + ": it is not validated, and a row of " + table.name() + " has a " + column
                                + " of another shard. Delete such rows and insert them anew.")
                        .add(") ELSE true END FROM (SELECT seed FROM _fanfold.node) n, (SELECT min("
                                + identifier(column) + "), max(" + identifier(column) + ") FROM " + table.sql()
                                + ") r (lowest, highest))"));
    }

    private boolean leadsToId(Table table, String column, Set<List<String>> visited) {
        if (column.equals(table.idColumn())) {
            return true;
        } else if (table.relation().column(column).mayDangle() || !visited.add(List.of(table.name(), column))) {
            return false;
        }
        for (ForeignKey key : table.relation().foreignKeys()) {
            int position = key.columns().indexOf(column);
            Table target = catalog.tables().get(key.target());
            if (position >= 0
                    && target != null
                    && leadsToId(target, key.targetColumns().get(position), visited)) {
                return true;
            }
        }
        return false;
    }
}
