package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.literal;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.database.SessionSettings;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.SchemaRules;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * {@code adopt --dry-run}: everything that keeps a database from becoming shard 0, and SQL for what SQL can fix.
 *
 * @param fixes a script for the database's owner to read and run
 */
public record Obstacles(List<String> findings, String fixes) {
    private record Key(String table, String column) {}

    public static Obstacles find(Database existing, Database reference, SchemaFolder folder) {
        List<String> findings = new ArrayList<>();
        StringBuilder fixes = new StringBuilder();
        try (Session session = existing.connect();
                Session source = reference.connect()) {
            new ServerChecks()
                    .shard(session, source)
                    .source(reference, source)
                    .faults()
                    .forEach(fault -> findings.add("- " + fault + "."));
            Map<String, String> wanted = SessionSettings.of(source).shared();
            SessionSettings.of(session).shared().forEach((name, value) -> {
                if (!value.equals(wanted.get(name))) {
                    findings.add(
                            "- " + name + " is " + literal(value)
                                    + " here, and every shard will get the reference database's. Set it there with ALTER DATABASE.");
                }
            });
            Map<String, Relation> relations = Relation.readAll(session);
            Layout layout = folder.layout().spelledAs(relations.keySet());
            Set<Key> narrow = narrowKeys(relations, layout);
            narrow.stream()
                    .collect(Collectors.groupingBy(
                            Key::table, TreeMap::new, Collectors.mapping(Key::column, Collectors.toList())))
                    .forEach((table, columns) -> {
                        findings.add("- " + table + ": " + String.join(", ", columns) + " must be bigint to hold IDs.");
                        fixes.append(widen(requireNonNull(relations.get(table)), columns));
                    });
            // The other rules are checked as if those columns were wide already, so that all obstacles show at once.
            relations.replaceAll((name, relation) -> widened(relation, narrow));
            for (SchemaRules.Violation violation :
                    SchemaCheck.of(session, relations, layout).violations()) {
                findings.add(violation.toString());
                Optional.ofNullable(relations.get(violation.table()))
                        .ifPresent(relation -> fixes.append(fix(violation, relation)));
            }
            Catalog.of(relations, layout.sharded(), Set.of(), Map.of()).sharded().stream()
                    .filter(table -> table.idColumn() != null
                            && session.test("SELECT max(" + identifier(table.idColumn()) + ") >= " + Ids.last(0)
                                    + " FROM " + table.sql()))
                    .forEach(table -> findings.add("- " + table.name()
                            + ": it has IDs of 10^12 or more, which belong to other shards. Renumber those rows."));
        }
        return new Obstacles(findings, fixes.toString());
    }

    /** The integer keys of sharded tables, and the columns that refer to them. */
    private static Set<Key> narrowKeys(Map<String, Relation> relations, Layout layout) {
        Set<Key> keys = new LinkedHashSet<>();
        for (Relation relation : relations.values()) {
            relation.primaryKey().stream()
                    .filter(column -> layout.sharded().contains(relation.name())
                            && relation.column(column).type().kind() == ColumnType.Kind.INTEGER)
                    .filter(column -> relation.primaryKey().size() == 1
                            || relation.column(column).sequence() != null)
                    .forEach(column -> addWithReferrers(new Key(relation.name(), column), relations, keys));
        }
        keys.removeIf(key -> requireNonNull(relations.get(key.table()))
                .column(key.column())
                .type()
                .sql()
                .equals("bigint"));
        return keys;
    }

    private static void addWithReferrers(Key key, Map<String, Relation> relations, Set<Key> keys) {
        if (keys.add(key)) {
            relations
                    .values()
                    .forEach(relation -> relation.foreignKeys().stream()
                            .filter(foreign -> foreign.target().equals(key.table())
                                    && foreign.targetColumns().contains(key.column()))
                            .forEach(foreign -> addWithReferrers(
                                    new Key(
                                            relation.name(),
                                            foreign.columns()
                                                    .get(foreign.targetColumns().indexOf(key.column()))),
                                    relations,
                                    keys)));
        }
    }

    private static Relation widened(Relation relation, Set<Key> narrow) {
        List<Column> columns = relation.columns().stream()
                .map(column -> !narrow.contains(new Key(relation.name(), column.name()))
                        ? column
                        : new Column(
                                column.name(),
                                ColumnType.BIGINT,
                                column.nullable(),
                                column.defaultSql(),
                                column.sequence(),
                                column.generated(),
                                column.alwaysIdentity(),
                                column.indexed(),
                                column.mayDangle(),
                                column.embeddingFunctions()))
                .toList();
        return new Relation(
                relation.name(),
                relation.sql(),
                columns,
                relation.primaryKey(),
                relation.foreignKeys(),
                relation.uniqueKeys(),
                relation.partitioned(),
                relation.inherits(),
                relation.unlogged());
    }

    private static String widen(Relation relation, List<String> columns) {
        return "-- Rewrites the table and its indexes under ACCESS EXCLUSIVE, which blocks its reads and writes meanwhile.\n"
                + "-- Views on these columns must be dropped first and made again afterwards.\n"
                + "ALTER TABLE " + relation.sql() + " "
                + columns.stream()
                        .map(column -> "ALTER " + identifier(column) + " TYPE bigint")
                        .collect(joining(", ")) + ";\n\n";
    }

    /** What gives up a guarantee is the owner's decision, and is written as a comment. */
    private static String fix(SchemaRules.Violation violation, Relation relation) {
        String alter = "ALTER TABLE " + relation.sql();
        return switch (violation.rule()) {
            case KEY ->
                !relation.primaryKey().isEmpty() || relation.findColumn("id").isPresent()
                        ? ""
                        : "-- Rewrites the table and builds an index under ACCESS EXCLUSIVE, which blocks its reads and writes meanwhile.\n"
                                + alter + " ADD id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY;\n\n";
            case UNIQUE, FOREIGN_KEY ->
                ("Your choice: " + violation.remedy()
                                + ". Dropping it takes ACCESS EXCLUSIVE for a moment, and rewrites nothing.\n" + alter
                                + " DROP CONSTRAINT " + identifier(violation.subject()) + ";")
                        .lines()
                        .map(line -> "-- " + line + "\n")
                        .collect(joining("", "", "\n"));
            case STORAGE ->
                relation.unlogged()
                        ? "-- Rewrites the table under ACCESS EXCLUSIVE.\n" + alter + " SET LOGGED;\n\n"
                        : "";
            case LISTING, MISSING, LOCALITY, REPLICATION -> "";
        };
    }
}
