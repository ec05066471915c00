package io.fanfold.schema;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The tables that Fanfold serves. Unmanaged and system tables are not in it, so no request can name them. */
public record Catalog(SortedMap<String, Table> tables) {
    /** The catalog that the last migration recorded in the session's database. */
    public static Catalog read(Session session) {
        return read(session, Relation.readAll(session));
    }

    /** Amid a migration: the recorded tables, and those that the layout lists and that have come to be since. */
    public static Catalog amidMigration(Session session, Layout layout) {
        Map<String, Relation> relations = Relation.readAll(session);
        Layout known = layout.serving(read(session, relations));
        Layout wanted = layout.spelledAs(relations.keySet());
        Set<String> sharded = new HashSet<>(wanted.sharded());
        sharded.removeAll(known.reference());
        sharded.addAll(known.sharded());
        Set<String> reference = new HashSet<>(wanted.reference());
        reference.addAll(known.reference());
        return of(relations, sharded, reference, known.parents());
    }

    public static Catalog read(Session session, Map<String, Relation> relations) {
        Set<String> sharded = new HashSet<>();
        Set<String> reference = new HashSet<>();
        Map<String, String> parents = new HashMap<>();
        record Entry(String name, boolean sharded, @Nullable String parent) {}
        for (Entry entry : session.list(
                "SELECT _fanfold.name_of(relation), sharded, _fanfold.name_of(parent) FROM _fanfold.tables JOIN pg_class ON oid = relation",
                row -> new Entry(row.getString(1), row.getBoolean(2), row.getString(3)))) {
            (entry.sharded() ? sharded : reference).add(entry.name());
            if (entry.parent() != null) {
                parents.put(entry.name(), entry.parent());
            }
        }
        return of(relations, sharded, reference, parents);
    }

    public static Catalog of(
            Map<String, Relation> relations, Set<String> sharded, Set<String> reference, Map<String, String> parents) {
        Map<String, Set<String>> seedColumns = new HashMap<>();
        List<Relation> shardedRelations = relations.values().stream()
                .filter(relation -> sharded.contains(relation.name()))
                .toList();
        for (Relation relation : shardedRelations) {
            seedColumns.put(
                    relation.name(),
                    new LinkedHashSet<>(idColumn(relation, sharded).stream().toList()));
        }
        // A column that refers to a seed column is one too, so repeat until the set stops growing.
        for (boolean grown = true; grown; ) {
            grown = false;
            for (Relation relation : shardedRelations) {
                for (ForeignKey key : relation.foreignKeys()) {
                    for (int i = 0; i < key.columns().size(); i++) {
                        if (seedColumns
                                .getOrDefault(key.target(), Set.of())
                                .contains(key.targetColumns().get(i))) {
                            grown |= requireNonNull(seedColumns.get(relation.name()))
                                    .add(key.columns().get(i));
                        }
                    }
                }
            }
        }
        SortedMap<String, Table> tables = new TreeMap<>();
        relations.forEach((name, relation) -> {
            Set<String> seeded = seedColumns.get(name);
            if (seeded != null) {
                String idColumn = idColumn(relation, sharded).orElse(null);
                tables.put(name, new Table(relation, true, parents.get(name), idColumn, List.copyOf(seeded)));
            } else if (reference.contains(name)) {
                tables.put(name, new Table(relation, false, null, null, List.of()));
            }
        });
        return new Catalog(tables);
    }

    /** Records which tables are served and how. The record follows a table that is renamed. */
    public void save(Session session) {
        session.execute("DELETE FROM _fanfold.tables");
        for (Table table : tables.values()) {
            String parent =
                    table.parent() == null ? null : table(table.parent()).sql();
            session.update("INSERT INTO _fanfold.tables VALUES (?, ?, ?)", table.sql(), table.sharded(), parent);
        }
    }

    public Table table(String name) {
        Table table = tables.get(name);
        if (table == null) {
            throw ErrorCode.UNKNOWN_TABLE
                    .error("There is no table \"" + name + "\"")
                    .withHint("The tables are " + String.join(", ", tables.keySet()) + ".");
        }
        return table;
    }

    public List<Table> sharded() {
        return tables.values().stream().filter(Table::sharded).toList();
    }

    public List<Table> reference() {
        return tables.values().stream().filter(table -> !table.sharded()).toList();
    }

    /** The sharded tables, as they are written in SQL. */
    public List<String> shardedSql() {
        return sharded().stream().map(Table::sql).toList();
    }

    /** The root table of a sharded table's family. */
    public Table rootOf(Table table) {
        return table.parent() == null ? table : rootOf(table(table.parent()));
    }

    private static Optional<String> idColumn(Relation relation, Set<String> sharded) {
        Set<String> borrowed = relation.foreignKeys().stream()
                .filter(key -> sharded.contains(key.target()) && !key.target().equals(relation.name()))
                .flatMap(key -> key.columns().stream())
                .collect(toSet());
        List<Column> candidates = relation.primaryKey().stream()
                .filter(name -> !borrowed.contains(name))
                .map(relation::column)
                .filter(column -> column.type().sql().equals("bigint") && !column.generated())
                .toList();
        boolean keyIsId = (relation.primaryKey().size() == 1 || relation.partitioned())
                && Collections.disjoint(borrowed, relation.primaryKey());
        return candidates.stream()
                .filter(column -> column.sequence() != null)
                .findFirst()
                .or(() -> candidates.stream()
                        .filter(column -> keyIsId
                                && (candidates.size() == 1 || column.name().equals("id")))
                        .findFirst())
                .map(Column::name);
    }
}
