package io.fanfold.schema;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides whether tables can be laid out as {@code fanfold.yaml} asks, and lists every reason why not. */
public final class SchemaRules {
    private final Map<String, Relation> relations;
    private final Layout layout;
    private final Map<String, String> parents = new HashMap<>();
    private final List<Violation> violations = new ArrayList<>();
    private final Catalog catalog;

    /** The rule that a table breaks. */
    public enum Rule {
        LISTING,
        KEY,
        FOREIGN_KEY,
        UNIQUE,
        STORAGE,
        LOCALITY,
        REPLICATION,
        /** A listed table is not there, which later scripts may yet change. */
        MISSING
    }

    /** @param subject the constraint at fault, or else the table */
    public record Violation(Rule rule, String table, String subject, String reason, String remedy) {
        @Override
        public String toString() {
            return "- " + table + ": " + reason + ". " + remedy + ".";
        }
    }

    public SchemaRules(Map<String, Relation> relations, Layout layout) {
        this.relations = relations;
        this.layout = layout.spelledAs(relations.keySet());
        checkListing();
        findParents();
        catalog = Catalog.of(relations, this.layout.sharded(), this.layout.reference(), parents);
        catalog.tables().values().forEach(this::check);
    }

    public List<Violation> violations() {
        return violations;
    }

    /** The catalog that the layout makes, whether or not it breaks a rule. */
    public Catalog catalog() {
        return catalog;
    }

    private void checkListing() {
        List<String> listed = Stream.of(layout.sharded(), layout.reference(), layout.unmanaged())
                .flatMap(Set::stream)
                .toList();
        for (String name : new TreeSet<>(listed)) {
            if (Collections.frequency(listed, name) > 1) {
                refuse(
                        Rule.LISTING,
                        name,
                        "it is listed twice",
                        "List it under one of sharded, reference and unmanaged");
            } else if (!relations.containsKey(name) && !layout.unmanaged().contains(name)) {
                refuse(
                        Rule.MISSING,
                        name,
                        "it is listed, but the migrations create no such table",
                        "Check its spelling; views and partitions are not listed, and several names go in brackets");
            }
        }
        relations.keySet().stream()
                .filter(name -> !listed.contains(name))
                .forEach(name ->
                        refuse(Rule.LISTING, name, "it is not listed", "Add it to sharded, reference or unmanaged"));
    }

    /** A stated parent wins over a mandatory foreign key, and that over an optional one. */
    private void findParents() {
        layout.parents().forEach((child, parent) -> {
            if (links(child).noneMatch(key -> key.target().equals(parent)) || isAncestor(child, parent)) {
                refuse(
                        Rule.LISTING,
                        child,
                        parent + " cannot be its parent",
                        "A parent is another sharded table that it has a foreign key to, and not its own descendant");
            } else {
                parents.put(child, parent);
            }
        });
        for (boolean mandatory : List.of(true, false)) {
            Map<String, String> settled = Map.copyOf(parents);
            for (String child : layout.sharded()) {
                links(child)
                        .filter(key -> isMandatory(child, key) == mandatory && !parents.containsKey(child))
                        .filter(key -> !isAncestor(settled, child, key.target()))
                        .findFirst()
                        .ifPresent(key -> adopt(child, key.target()));
            }
        }
    }

    private void adopt(String child, String parent) {
        if (isAncestor(child, parent)) {
            refuse(
                    Rule.LISTING,
                    child,
                    "it and " + parent + " refer to each other, so either could be the parent",
                    "Say which with \"parent: {" + child + ": " + parent + "}\" or the reverse");
        } else {
            parents.put(child, parent);
        }
    }

    private boolean isAncestor(String ancestor, String table) {
        return isAncestor(parents, ancestor, table);
    }

    private static boolean isAncestor(Map<String, String> parents, String ancestor, @Nullable String table) {
        return table != null && (table.equals(ancestor) || isAncestor(parents, ancestor, parents.get(table)));
    }

    private Stream<ForeignKey> links(String table) {
        return Stream.ofNullable(layout.sharded().contains(table) ? relations.get(table) : null)
                .flatMap(relation -> relation.foreignKeys().stream())
                .filter(key ->
                        layout.sharded().contains(key.target()) && !key.target().equals(table));
    }

    private boolean isMandatory(String table, ForeignKey key) {
        return key.columns().stream()
                .map(requireNonNull(relations.get(table))::column)
                .noneMatch(Column::nullable);
    }

    private void check(Table table) {
        Relation relation = table.relation();
        if (relation.inherits()) {
            refuse(
                    Rule.STORAGE,
                    table.name(),
                    "it uses table inheritance",
                    "Use declarative partitions, or list it as unmanaged");
        }
        relation.foreignKeys().forEach(key -> checkForeignKey(table, key));
        if (table.sharded()) {
            checkSharded(table);
        } else if (relation.primaryKey().isEmpty()) {
            refuse(Rule.KEY, table.name(), "a reference table needs a primary key", "Add one");
        } else if (relation.unlogged()) {
            refuse(Rule.STORAGE, table.name(), "an unlogged table cannot be replicated", "Make it logged");
        } else if (relation.uniqueKeys().stream()
                .anyMatch(key -> key.deferrable() && key.columns().equals(relation.primaryKey()))) {
            refuse(Rule.KEY, table.name(), "replication cannot use a deferrable primary key", "Make it NOT DEFERRABLE");
        }
    }

    private void checkSharded(Table table) {
        Relation relation = table.relation();
        if (table.isRoot()
                ? table.idColumn() == null
                : Collections.disjoint(table.seedColumns(), relation.primaryKey())) {
            String key = relation.primaryKey().stream()
                    .map(name -> name + " " + relation.column(name).type().sql())
                    .collect(joining(", "));
            refuse(
                    Rule.KEY,
                    table.name(),
                    (key.isEmpty() ? "it has no primary key" : "its primary key is (" + key + ")")
                            + ", and IDs need a bigint key",
                    "Give it a bigint primary key"
                            + (table.isRoot() ? "" : ", or one that contains its parent's bigint ID"));
            return;
        }
        for (UniqueKey key : relation.uniqueKeys()) {
            boolean local = key.columns().stream()
                    .anyMatch(name -> table.seedColumns().contains(name)
                            && (name.equals(table.idColumn())
                                    || !relation.column(name).mayDangle())
                            && !(key.nullsCollide() && relation.column(name).nullable()));
            if (!local && layout.uniquePerShard().stream().noneMatch(key.name()::equalsIgnoreCase)) {
                violations.add(new Violation(
                        Rule.UNIQUE,
                        table.name(),
                        key.name(),
                        "no single shard can enforce the constraint " + key.name(),
                        (key.columns().stream()
                                                .anyMatch(name -> table.seedColumns()
                                                                .contains(name)
                                                        && relation.column(name).mayDangle())
                                        ? "Validate the foreign key on its columns"
                                        : "Add " + String.join(" or ", table.seedColumns()) + " to it")
                                + ", drop it, or list it under"
                                + " unique_per_shard to have it hold within each shard only"));
            }
        }
    }

    private void checkForeignKey(Table table, ForeignKey key) {
        Table target = catalog.tables().get(key.target());
        BiConsumer<String, String> refuse = (reason, remedy) -> violations.add(new Violation(
                Rule.FOREIGN_KEY,
                table.name(),
                key.name(),
                "its foreign key " + key.name() + " refers to " + key.target() + ", " + reason,
                remedy));
        if (target == null) {
            if (layout.unmanaged().contains(key.target())) {
                refuse.accept("which is unmanaged", "Drop the key, or list " + key.target() + " as reference");
            }
        } else if (target.sharded() && !table.sharded()) {
            refuse.accept(
                    "but a reference table cannot depend on a sharded one",
                    "Drop the key, or list " + table.name() + " as sharded");
        } else if (target.sharded()
                && !catalog.rootOf(target).name().equals(catalog.rootOf(table).name())) {
            refuse.accept(
                    "which is in another family than its parent " + table.parent() + " and may be on any shard",
                    "Drop the key, or list one of the two families as reference");
        } else if (target.sharded()
                && !target.seedColumns().isEmpty()
                && Collections.disjoint(target.seedColumns(), key.targetColumns())) {
            refuse.accept(
                    "but not by an ID, so the shard of that row is unknown",
                    "Refer to " + String.join(" or ", target.seedColumns()));
        }
    }

    private void refuse(Rule rule, String table, String reason, String remedy) {
        violations.add(new Violation(rule, table, table, reason, remedy));
    }
}
