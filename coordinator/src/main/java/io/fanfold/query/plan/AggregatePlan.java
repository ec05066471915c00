package io.fanfold.query.plan;

import io.fanfold.database.Quote;
import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.syntax.OrderTerm;
import io.fanfold.query.syntax.Selection;
import io.fanfold.schema.ColumnType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;

/**
 * Aggregates in two steps. Each shard groups its own rows; one of them then combines the partial results. So
 * PostgreSQL itself decides which groups are equal, which value is least, and to how many digits an average goes.
 */
public final class AggregatePlan implements Plan {
    private static final ColumnType NUMERIC = ColumnType.of("numeric", ColumnType.Kind.NUMERIC);
    private static final ColumnType DOUBLE = ColumnType.of("float8", ColumnType.Kind.FLOAT);

    private final Source source;
    private final List<Expression> partials = new ArrayList<>();
    private final Map<Sql, Expression> groups = new LinkedHashMap<>();
    private final List<Output> outputs = new ArrayList<>();
    private final List<SortKey> order = new ArrayList<>();

    AggregatePlan(Source source, Scope scope, UnaryOperator<Output> printed) {
        this.source = source;
        Map<String, Expression> byName = new HashMap<>();
        for (Selection item : scope.query().select()) {
            for (Output output : combined(scope, item)) {
                byName.put(output.name(), output.value());
                outputs.add(printed.apply(output));
            }
        }
        for (OrderTerm term : scope.query().order()) {
            Expression value =
                    term.field().path().isEmpty() ? byName.get(term.field().column()) : null;
            value = value == null ? groups.get(scope.field(term.field()).sql()) : value;
            if (value == null || term.embed() != null) {
                throw ErrorCode.BAD_PARAMETER.error("With aggregates, order must name fields that are in select, and \""
                        + term.field().column() + "\" is not");
            }
            order.add(new SortKey(value, term.descending(), term.nullsFirst()));
        }
        groups.values().forEach(group -> order.add(new SortKey(group, false, false)));
    }

    /** An aggregate over rows that are all in one database. */
    static Expression whole(Selection.Aggregate aggregate, Expression argument) {
        ColumnType type =
                switch (aggregate) {
                    case COUNT -> ColumnType.BIGINT;
                    case MIN, MAX -> argument.type();
                    case SUM, AVG ->
                        switch (argument.type().kind()) {
                            case INTEGER, NUMERIC -> NUMERIC;
                            case FLOAT -> aggregate == Selection.Aggregate.AVG ? DOUBLE : argument.type();
                            case TIME -> ColumnType.of("interval", ColumnType.Kind.OTHER);
                            default -> argument.type();
                        };
                };
        return Expression.of(
                new Sql(aggregate.name().toLowerCase(Locale.ROOT) + "(")
                        .add(argument.sql())
                        .add(")"),
                type);
    }

    @Override
    public Source source() {
        return source;
    }

    @Override
    public List<Output> outputs() {
        return outputs;
    }

    /** The statement for each shard. */
    public Sql partial() {
        return new Sql("SELECT ")
                .join(", ", partials.stream().map(Expression::selected).toList())
                .add(source.from())
                .add(groups.isEmpty() ? "" : " GROUP BY ")
                .join(", ", List.copyOf(groups.keySet()));
    }

    /** The statement that combines the shards' rows. It yields the groups in the window, and then the number of all. */
    public Sql combine(List<Row> rows, long offset, OptionalLong limit) {
        Sql grouped = new Sql(" FROM unnest(");
        StringJoiner names = new StringJoiner(", ", ") p (", ")");
        for (int i = 0; i < partials.size(); i++) {
            int column = i;
            grouped.add(i == 0 ? "" : ", ")
                    .bind(Quote.array(rows.stream().map(row -> row.text(column)).toList()))
                    .add("::text[]");
            names.add("c" + i);
        }
        grouped.add(names + (groups.isEmpty() ? "" : " GROUP BY "))
                .join(", ", groups.values().stream().map(Expression::sql).toList());
        return new Sql("SELECT ")
                .join(
                        ", ",
                        outputs.stream()
                                .map(output -> output.value().selected())
                                .toList())
                .add(", count(*) OVER ()")
                .add(grouped)
                .add(SortKey.orderBy(order))
                .add(limit.isPresent() ? " LIMIT " + limit.getAsLong() : "")
                .add(" OFFSET " + offset);
    }

    private List<Output> combined(Scope scope, Selection item) {
        if (item instanceof Selection.Value value && value.aggregate() != null) {
            return List.of(new Output(
                    value.outputName(),
                    combined(value.aggregate(), scope.argument(value)).cast(value.resultCast())));
        } else if (item instanceof Selection.Embed embed && !embed.isEmpty()) {
            throw ErrorCode.UNSUPPORTED
                    .error("Grouping by an embedded table is not supported")
                    .withHint("Group by its foreign key column.");
        }
        return scope.outputs(item).stream()
                .map(output -> new Output(
                        output.name(), groups.computeIfAbsent(output.value().sql(), sql -> ship(output.value()))))
                .toList();
    }

    private Expression combined(Selection.Aggregate aggregate, Expression argument) {
        return switch (aggregate) {
            case MIN, MAX, SUM -> whole(aggregate, ship(whole(aggregate, argument)));
            case COUNT ->
                whole(Selection.Aggregate.SUM, ship(whole(aggregate, argument))).cast("bigint");
            case AVG -> {
                Expression precise =
                        argument.type().kind() == ColumnType.Kind.FLOAT ? argument.cast("float8") : argument;
                Expression sum = combined(Selection.Aggregate.SUM, precise);
                Sql count = combined(Selection.Aggregate.COUNT, argument).sql();
                yield Expression.of(
                        new Sql("(").add(sum.sql()).add(" / nullif(").add(count).add(", 0))"), sum.type());
            }
        };
    }

    /** Has the shards compute a value, and returns it as the combining statement sees it. */
    private Expression ship(Expression partial) {
        partials.add(partial);
        return Expression.of(new Sql(partial.type().cast("c" + (partials.size() - 1))), partial.type());
    }
}
