package io.fanfold.query.plan;

import static io.fanfold.database.Quote.identifier;
import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Sql;
import io.fanfold.query.syntax.Selection;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.ForeignKey;
import io.fanfold.schema.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How the rows of an embedded table belong to a row. Every join here can be made within one shard.
 *
 * @param key the foreign key between the two tables, or from the junction to the outer one
 * @param through the junction table and its key to the target, for a many-to-many relationship
 */
record Join(
        Table target,
        ForeignKey key,
        boolean outward,
        boolean toMany,
        @Nullable Through through) {
    record Through(Table junction, ForeignKey key) {}

    static Join find(Catalog catalog, Table from, Selection.Embed embed) {
        List<Join> joins = candidates(catalog, from).stream()
                .filter(join -> join.isNamed(from, embed))
                .toList();
        if (joins.isEmpty()) {
            throw ErrorCode.NO_RELATIONSHIP.error(
                    "No foreign key relates \"" + from.name() + "\" and \"" + embed.target() + "\"");
        } else if (joins.size() > 1) {
            throw ErrorCode.AMBIGUOUS_RELATIONSHIP
                    .error("More than one foreign key relates \"" + from.name() + "\" and \"" + embed.target() + "\"")
                    .withHint("Name one: "
                            + joins.stream()
                                    .map(join -> embed.target() + "!" + join.hint())
                                    .collect(joining(", ")) + ".");
        }
        Join join = joins.get(0);
        join.refuseOverridden(from, embed);
        if (!from.sharded()
                && (join.target().sharded()
                        || (join.through() != null && join.through().junction().sharded()))) {
            throw ErrorCode.UNSUPPORTED
                    .error("The rows of \"" + join.target().name() + "\" for a row of \"" + from.name()
                            + "\" are spread over the shards, and cannot be embedded")
                    .withHint("Query the sharded table with a filter, and embed \"" + from.name() + "\" in it.");
        }
        return join;
    }

    String condition(String outer, String inner) {
        if (through != null) {
            String junction = inner + "j";
            return "EXISTS (SELECT FROM " + through.junction().sql() + " " + junction + " WHERE "
                    + equal(key, junction, outer) + " AND " + equal(through.key(), junction, inner) + ")";
        }
        return outward ? equal(key, outer, inner) : equal(key, inner, outer);
    }

    Stream<Sql> colocationChecks(Colocation colocation, Table from) {
        return through == null
                ? colocation.checks(outward ? from : target, key)
                : Stream.of(key, through.key()).flatMap(own -> colocation.checks(through.junction(), own));
    }

    private void refuseOverridden(Table from, Selection.Embed embed) {
        String column = (outward ? key.columns() : key.targetColumns()).get(0);
        for (String function : from.relation().column(column).embeddingFunctions()) {
            if (function.equals(target.name()) || function.equals(embed.target())) {
                throw ErrorCode.UNSUPPORTED
                        .error("The function " + function + "(" + from.name() + ") overrides the foreign key "
                                + key.name() + ", and embedding through a function is not supported")
                        .withHint("To embed by the foreign key, rename the function in a migration.");
            }
        }
    }

    private String hint() {
        return through == null ? key.name() : through.junction().name();
    }

    /** A table's own name means its children in a self-reference, and the key's column or name means its parent. */
    private boolean isNamed(Table from, Selection.Embed embed) {
        Predicate<String> namesKey =
                name -> name.equals(hint()) || (through == null && key.columns().equals(List.of(name)));
        if (embed.target().equals(target.name())) {
            return !(outward && target.name().equals(from.name()))
                    && (embed.hint() == null || namesKey.test(embed.hint()));
        }
        return outward && namesKey.test(embed.target());
    }

    private static List<Join> candidates(Catalog catalog, Table from) {
        List<Join> joins = new ArrayList<>();
        for (Table table : catalog.tables().values()) {
            for (ForeignKey key : table.relation().foreignKeys()) {
                if (table.name().equals(from.name()) && catalog.tables().containsKey(key.target())) {
                    joins.add(new Join(catalog.table(key.target()), key, true, false, null));
                }
                if (key.target().equals(from.name())) {
                    boolean unique = table.relation().uniqueKeys().stream()
                            .anyMatch(candidate ->
                                    candidate.total() && key.columns().containsAll(candidate.columns()));
                    joins.add(new Join(table, key, false, !unique, null));
                    junctionKeys(catalog, table, key)
                            .forEach(onward -> joins.add(new Join(
                                    catalog.table(onward.target()), key, false, true, new Through(table, onward))));
                }
            }
        }
        return joins;
    }

    /** A junction's primary key contains both of its foreign keys. */
    private static Stream<ForeignKey> junctionKeys(Catalog catalog, Table junction, ForeignKey inward) {
        List<String> primaryKey = junction.relation().primaryKey();
        return junction.relation().foreignKeys().stream()
                .filter(key -> !key.equals(inward) && catalog.tables().containsKey(key.target()))
                .filter(key -> primaryKey.containsAll(inward.columns()) && primaryKey.containsAll(key.columns()));
    }

    private static String equal(ForeignKey key, String referring, String referred) {
        return IntStream.range(0, key.columns().size())
                .mapToObj(i -> referring + "." + identifier(key.columns().get(i)) + " = " + referred + "."
                        + identifier(key.targetColumns().get(i)))
                .collect(joining(" AND "));
    }
}
