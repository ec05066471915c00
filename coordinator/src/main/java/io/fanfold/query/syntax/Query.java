package io.fanfold.query.syntax;

import io.fanfold.error.ErrorCode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;

/**
 * What a query string asks of a table, or of rows embedded in it.
 *
 * @param embedded the filters, order and window of each embedded table, by its name in the rows
 */
public record Query(
        List<Selection> select,
        List<Condition> where,
        List<OrderTerm> order,
        long offset,
        OptionalLong limit,
        Map<String, Query> embedded) {
    public static final long LARGEST_OFFSET = 1_000_000_000_000_000L;
    public static final Query ALL =
            new Query(List.of(new Selection.Star()), List.of(), List.of(), 0, OptionalLong.empty(), Map.of());

    public static Query parse(List<Parameter> parameters) {
        Builder root = new Builder();
        for (Parameter parameter : parameters) {
            Scanner key = new Scanner("the parameter name", parameter.name());
            Builder target = root;
            boolean negated = false;
            Field field = key.field();
            for (int depth = 1; field.path().isEmpty() && key.accept("."); depth++) {
                key.checkDepth(depth);
                negated = field.column().equals("not")
                        && !parameter.isFilter()
                        && (key.rest().equals("or") || key.rest().equals("and"));
                if (!negated) {
                    target = target.embedded.computeIfAbsent(field.column(), name -> new Builder());
                }
                field = key.field();
            }
            key.end();
            if (!field.path().isEmpty()
                    || parameter.isFilter()
                    || !target.acceptKeyword(field.column(), negated, parameter, target == root)) {
                target.where.add(FilterParser.comparison(field, parameter));
            }
        }
        return root.build();
    }

    public boolean hasAggregates() {
        return select.stream().anyMatch(item -> item instanceof Selection.Value value && value.aggregate() != null);
    }

    public Query selecting(List<Selection> items) {
        return new Query(items, where, order, offset, limit, embedded);
    }

    private static final class Builder {
        final List<Condition> where = new ArrayList<>();
        final Map<String, Builder> embedded = new HashMap<>();
        final Set<String> given = new HashSet<>();
        List<Selection> select = ALL.select();
        List<OrderTerm> order = List.of();
        long offset;
        OptionalLong limit = OptionalLong.empty();

        boolean acceptKeyword(String keyword, boolean negated, Parameter parameter, boolean atRoot) {
            switch (keyword) {
                case "and", "or" -> {
                    where.add(FilterParser.junction(negated, keyword.equals("and"), parameter));
                    return true;
                }
                case "order" -> order = SelectParser.order(parameter);
                case "limit" -> limit = OptionalLong.of(parameter.rows());
                case "offset" -> offset = parameter.rows();
                default -> {
                    if (!atRoot || !keyword.equals("select")) {
                        return false;
                    }
                    select = SelectParser.select(parameter);
                }
            }
            if (!given.add(keyword)) {
                throw ErrorCode.BAD_PARAMETER.error(parameter.name() + " is given twice");
            }
            return true;
        }

        Query build() {
            Map<String, Query> inner = new HashMap<>();
            embedded.forEach((name, builder) -> inner.put(name, builder.build()));
            return new Query(select, where, order, offset, limit, inner);
        }
    }
}
