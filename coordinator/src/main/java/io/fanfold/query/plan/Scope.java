package io.fanfold.query.plan;

import static io.fanfold.database.Quote.identifier;
import static java.util.Objects.requireNonNull;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Sql;
import io.fanfold.query.syntax.Condition;
import io.fanfold.query.syntax.Field;
import io.fanfold.query.syntax.Operator;
import io.fanfold.query.syntax.OrderTerm;
import io.fanfold.query.syntax.Query;
import io.fanfold.query.syntax.Selection;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Table;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One table of a query, the outermost or an embedded one, with the SQL of its fields, filters and order. */
final class Scope {
    private static final int DEEPEST_EMBEDDING = 8;
    private static final int MOST_EMBEDS = 32;
    private static final int MOST_OUTPUTS = 1600;

    private final Table table;
    private final Query query;
    private final String alias;
    private final Map<String, Embedded> embeds = new LinkedHashMap<>();

    private record Embedded(Selection.Embed embed, Join join, Scope scope) {}

    Scope(Catalog catalog, Table table, Query query, int depth) {
        this.table = table;
        this.alias = depth == 0 ? ReadPlan.ALIAS : ReadPlan.ALIAS + depth;
        this.query = query.selecting(
                query.select().stream().map(item -> withBareCount(table, item)).toList());
        Set<String> unused = new HashSet<>(query.embedded().keySet());
        for (Selection item : query.select()) {
            if (item instanceof Selection.Embed embed) {
                if (depth == DEEPEST_EMBEDDING || embeds.size() == MOST_EMBEDS) {
                    throw ErrorCode.BAD_PARAMETER.error(
                            "A table can embed " + MOST_EMBEDS + " others, to a depth of " + DEEPEST_EMBEDDING);
                }
                String name = query.embedded().containsKey(embed.outputName()) ? embed.outputName() : embed.target();
                unused.remove(name);
                Join join = Join.find(catalog, table, embed);
                Query inner = query.embedded().getOrDefault(name, Query.ALL).selecting(embed.items());
                if (embeds.put(
                                embed.outputName(),
                                new Embedded(embed, join, new Scope(catalog, join.target(), inner, depth + 1)))
                        != null) {
                    throw ErrorCode.BAD_PARAMETER
                            .error("\"" + embed.outputName() + "\" is embedded twice")
                            .withHint("Give one an alias, as in other:" + embed.target() + "(*).");
                }
            }
        }
        if (!unused.isEmpty()) {
            throw notEmbedded(unused.iterator().next());
        }
    }

    Query query() {
        return query;
    }

    Expression field(Field field) {
        return Expression.of(alias, table.relation(), field);
    }

    /** What an item has before any aggregate is applied. */
    Expression argument(Selection.Value value) {
        return value.field() == null
                ? Expression.of(new Sql("*"), ColumnType.BIGINT)
                : field(value.field()).cast(value.cast());
    }

    List<Output> outputs() {
        List<Output> outputs = new ArrayList<>();
        for (Selection item : query.select()) {
            outputs.addAll(outputs(item));
            if (outputs.size() > MOST_OUTPUTS) {
                throw ErrorCode.BAD_PARAMETER.error("A row can have at most " + MOST_OUTPUTS + " fields");
            }
        }
        return outputs;
    }

    List<Output> outputs(Selection item) {
        if (item instanceof Selection.Value value) {
            Expression argument = argument(value);
            return List.of(new Output(
                    value.outputName(),
                    value.aggregate() == null
                            ? argument
                            : AggregatePlan.whole(value.aggregate(), argument).cast(value.resultCast())));
        } else if (item instanceof Selection.Embed embed) {
            return embed.isEmpty()
                    ? List.of()
                    : List.of(new Output(embed.outputName(), embedded(requireNonNull(embeds.get(embed.outputName())))));
        }
        List<Output> all = new ArrayList<>();
        for (Column column : table.relation().columns()) {
            all.add(new Output(column.name(), Expression.of(alias, column)));
        }
        return all;
    }

    /** Each condition, preceded by {@code AND}. */
    Sql conditions() {
        Sql sql = new Sql();
        query.where().forEach(condition -> sql.add(" AND ").add(condition(condition)));
        embeds.values().stream()
                .filter(embedded -> embedded.embed().inner())
                .forEach(embedded -> sql.add(" AND ").add(exists(embedded)));
        return sql;
    }

    boolean readsReference() {
        return !table.sharded()
                || embeds.values().stream()
                        .anyMatch(embedded -> embedded.scope().readsReference());
    }

    /** What the shards must verify for the joins of this table and of those embedded in it. */
    List<Sql> colocationChecks(Colocation colocation) {
        List<Sql> checks = new ArrayList<>(0);
        for (Embedded embedded : embeds.values()) {
            embedded.join().colocationChecks(colocation, table).forEach(checks::add);
            checks.addAll(embedded.scope().colocationChecks(colocation));
        }
        return checks;
    }

    List<SortKey> order() {
        List<SortKey> keys = new ArrayList<>();
        query.order().forEach(term -> keys.add(new SortKey(sorted(term), term.descending(), term.nullsFirst())));
        return keys;
    }

    /** The order, made total by the primary key in the direction of the last column. */
    List<SortKey> totalOrder() {
        List<SortKey> keys = order();
        boolean descending = !keys.isEmpty() && keys.get(keys.size() - 1).descending();
        for (String column : table.relation().primaryKey()) {
            Field field = new Field(column, List.of());
            if (query.order().stream()
                    .noneMatch(term -> term.embed() == null && term.field().equals(field))) {
                keys.add(new SortKey(field(field), descending, descending));
            }
        }
        return keys;
    }

    private Expression sorted(OrderTerm term) {
        if (term.embed() == null) {
            return field(term.field());
        }
        Embedded embedded = embeds.get(term.embed());
        if (embedded == null) {
            throw notEmbedded(term.embed());
        } else if (embedded.join().toMany()) {
            throw ErrorCode.UNSUPPORTED.error(
                    "Rows cannot be ordered by \"" + term.embed() + "\", of which each has many");
        }
        Expression value = embedded.scope().field(term.field());
        return Expression.of(
                new Sql("(SELECT ").add(value.sql()).add(from(embedded)).add(")"), value.type());
    }

    private Sql condition(Condition condition) {
        if (condition instanceof Condition.Junction junction) {
            return new Sql(junction.negated() ? "NOT (" : "(")
                    .join(
                            junction.all() ? " AND " : " OR ",
                            junction.parts().stream().map(this::condition).toList())
                    .add(")");
        }
        Condition.Comparison comparison = (Condition.Comparison) condition;
        String name = comparison.field().column();
        Embedded embedded = embeds.get(name);
        if (embedded != null
                && comparison.field().path().isEmpty()
                && comparison.operator() == Operator.IS
                && comparison.values().get(0).endsWith("null")) {
            boolean absent = comparison.values().get(0).equals("null") != comparison.negated();
            return new Sql(absent ? "NOT " : "").add(exists(embedded));
        }
        boolean key = table.seedColumns().contains(name)
                || table.relation().primaryKey().equals(List.of(name));
        return Filters.comparison(field(comparison.field()), comparison, key);
    }

    private Sql exists(Embedded embedded) {
        return new Sql("EXISTS (SELECT").add(from(embedded)).add(")");
    }

    private Sql from(Embedded embedded) {
        Scope inner = embedded.scope();
        return new Sql(" FROM " + inner.table.sql() + " " + inner.alias + " WHERE "
                        + embedded.join().condition(alias, inner.alias))
                .add(inner.conditions());
    }

    private Expression embedded(Embedded embedded) {
        Scope inner = embedded.scope();
        boolean many = embedded.join().toMany();
        Sql sql = new Sql(
                        many
                                ? "(SELECT coalesce(array_to_json(array_agg(e.*)), '[]') FROM (SELECT "
                                : "(SELECT row_to_json(e.*) FROM (SELECT ")
                .join(
                        ", ",
                        inner.outputs().stream()
                                .map(DomainCasts::checkOutput)
                                .map(output ->
                                        new Sql().add(output.value().sql()).add(" AS " + identifier(output.name())))
                                .toList())
                .add(from(embedded));
        if (inner.query.hasAggregates()) {
            List<Sql> groups = inner.query.select().stream()
                    .filter(item -> !(item instanceof Selection.Value value && value.aggregate() != null))
                    .flatMap(item -> inner.outputs(item).stream())
                    .map(output -> output.value().sql())
                    .toList();
            sql.add(groups.isEmpty() ? "" : " GROUP BY ").join(", ", groups).add(SortKey.orderBy(inner.order()));
        } else if (many) {
            sql.add(SortKey.orderBy(inner.totalOrder()));
        }
        inner.query.limit().ifPresent(limit -> sql.add(" LIMIT ").add(limit));
        return Expression.of(
                sql.add(inner.query.offset() == 0 ? "" : " OFFSET " + inner.query.offset())
                        .add(") e)"),
                ColumnType.JSON);
    }

    /** Clients write {@code count} for {@code count()}, where no column has that name. */
    private static Selection withBareCount(Table table, Selection item) {
        return item instanceof Selection.Value value
                        && value.aggregate() == null
                        && new Field("count", List.of()).equals(value.field())
                        && table.relation().findColumn("count").isEmpty()
                ? new Selection.Value(value.alias(), null, null, Selection.Aggregate.COUNT, value.cast())
                : item;
    }

    private static FanfoldException notEmbedded(String name) {
        return ErrorCode.NOT_EMBEDDED
                .error("\"" + name + "\" is not embedded in this request")
                .withHint("Add it to select, as in select=*," + name + "(*).");
    }
}
