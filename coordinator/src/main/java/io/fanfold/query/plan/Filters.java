package io.fanfold.query.plan;

import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Quote;
import io.fanfold.fanout.Sql;
import io.fanfold.query.syntax.Condition;
import io.fanfold.query.syntax.Operator;
import io.fanfold.schema.Ids;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Turns one comparison into SQL. */
final class Filters {
    /** PostgreSQL reads these when it parses a constant, so a cached plan would keep their first meaning. */
    private static final Pattern RELATIVE_TIME =
            Pattern.compile("now|today|tomorrow|yesterday", Pattern.CASE_INSENSITIVE);

    private Filters() {}

    /**
     * Values are constants, so that the plan fits how rare they are; a plan made for an average value can scan a whole
     * table for a rare one. Keys are bound instead: one plan fits them all, and they seldom repeat.
     */
    static Sql comparison(Expression field, Condition.Comparison comparison, boolean key) {
        checkValues(field, comparison);
        Operator operator = comparison.operator();
        String modifier = comparison.modifier();
        String text = operator == Operator.IN
                ? Quote.array(comparison.values())
                : comparison.values().get(0);
        if (operator == Operator.LIKE || operator == Operator.ILIKE) {
            text = text.replace('*', '%');
        }
        boolean bound = (key && (operator == Operator.EQ || operator == Operator.IN))
                || RELATIVE_TIME.matcher(text).find();
        Sql value = bound ? new Sql().bind(text) : new Sql().constant(text);
        Sql sql = new Sql(comparison.negated() ? "NOT (" : "(");
        if (operator == Operator.IS) {
            sql.add(field.sql()).add(" IS " + text.toUpperCase(Locale.ROOT).replace('_', ' '));
        } else if (operator.isTextSearch()) {
            String language = modifier == null ? "" : literal(modifier) + ", ";
            boolean vector = field.type().sql().equals("tsvector");
            sql.add(vector ? "(" : "to_tsvector(" + language)
                    .add(field.sql())
                    .add(") @@ " + operator.sql() + "(" + language)
                    .add(value)
                    .add(")");
        } else {
            String quantifier = modifier == null ? "" : " " + modifier.toUpperCase(Locale.ROOT);
            sql.add(field.sql())
                    .add(" " + operator.sql() + quantifier + " (")
                    .add(value)
                    .add(")");
        }
        return sql.add(")");
    }

    /** The seeds that rows passing all the conditions can have; empty if they can have any. */
    static Optional<Set<Integer>> seeds(Predicate<String> namesShard, List<Condition> all) {
        return all.stream()
                .flatMap(condition -> seeds(namesShard, condition).stream())
                .min(Comparator.comparingInt(Set::size));
    }

    private static void checkValues(Expression field, Condition.Comparison comparison) {
        String column = comparison.field().column();
        if (comparison.operator() != Operator.IS) {
            DomainCasts.checkFilter(column, field.type());
        }
        if (field.type().guessesDates()) {
            for (String value : comparison.values()) {
                AmbiguousDates.find(value).ifPresent(date -> {
                    throw AmbiguousDates.refusal("The filter on column \"" + column + "\"", date);
                });
            }
        }
    }

    private static Optional<Set<Integer>> seeds(Predicate<String> namesShard, Condition condition) {
        if (condition instanceof Condition.Junction junction) {
            if (junction.negated()) {
                return Optional.empty();
            }
            return junction.all()
                    ? seeds(namesShard, junction.parts())
                    : union(junction.parts().stream().map(part -> seeds(namesShard, part)));
        }
        Condition.Comparison comparison = (Condition.Comparison) condition;
        boolean names = (comparison.operator() == Operator.EQ || comparison.operator() == Operator.IN)
                && !comparison.negated()
                && comparison.modifier() == null
                && comparison.field().path().isEmpty()
                && namesShard.test(comparison.field().column());
        return names ? union(comparison.values().stream().map(Filters::seed)) : Optional.empty();
    }

    private static Optional<Set<Integer>> seed(String id) {
        try {
            return Optional.of(Set.of(Ids.seedOf(Long.parseLong(id))));
        } catch (NumberFormatException e) {
            // Whether it is an ID in some other spelling, or an error, is for PostgreSQL to say.
            return Optional.empty();
        }
    }

    private static Optional<Set<Integer>> union(Stream<Optional<Set<Integer>>> parts) {
        Set<Integer> seeds = new TreeSet<>();
        return parts.allMatch(part -> {
                    part.ifPresent(seeds::addAll);
                    return part.isPresent();
                })
                ? Optional.of(seeds)
                : Optional.empty();
    }
}
