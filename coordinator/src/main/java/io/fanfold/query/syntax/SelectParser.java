package io.fanfold.query.syntax;

import io.fanfold.error.ErrorCode;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code select}, {@code order} and lists of columns. */
public final class SelectParser {
    private static final int MOST_ORDER_TERMS = 32;
    private static final Pattern AGGREGATE = Pattern.compile("\\.(count|sum|avg|min|max)\\(\\)");

    private SelectParser() {}

    /** The names in {@code columns} or {@code on_conflict}. */
    public static List<String> columns(Parameter parameter) {
        Scanner scanner = new Scanner(parameter.name(), parameter.value());
        List<String> names = scanner.list(scanner::name);
        scanner.end();
        return names.stream().distinct().toList();
    }

    static List<Selection> select(Parameter parameter) {
        if (parameter.value().isEmpty()) {
            return Query.ALL.select();
        }
        Scanner scanner = new Scanner(parameter.name(), parameter.value());
        List<Selection> items = scanner.list(() -> item(scanner, 1));
        scanner.end();
        return items;
    }

    static List<OrderTerm> order(Parameter parameter) {
        Scanner scanner = new Scanner(parameter.name(), parameter.value());
        List<OrderTerm> terms = scanner.list(() -> term(scanner));
        if (scanner.accept(".")) {
            throw scanner.expected("asc or desc, and then nullsfirst or nullslast,");
        }
        scanner.end();
        if (terms.size() > MOST_ORDER_TERMS) {
            throw ErrorCode.BAD_PARAMETER.error("An order can have at most " + MOST_ORDER_TERMS + " columns");
        }
        return terms;
    }

    private static OrderTerm term(Scanner scanner) {
        String embed = null;
        Field field = scanner.field();
        if (field.path().isEmpty() && scanner.accept("(")) {
            embed = field.column();
            field = scanner.field();
            scanner.expect(")");
        }
        boolean descending = !scanner.accept(".asc") && scanner.accept(".desc");
        boolean nullsFirst = scanner.accept(".nullsfirst") || (!scanner.accept(".nullslast") && descending);
        return new OrderTerm(embed, field, descending, nullsFirst);
    }

    private static Selection item(Scanner scanner, int depth) {
        scanner.checkDepth(depth);
        if (scanner.accept("*")) {
            return new Selection.Star();
        } else if (scanner.peek("...")) {
            throw ErrorCode.UNSUPPORTED
                    .error("Spreading an embedded table with ... is not supported")
                    .withHint("Embed it without the dots.");
        }
        String alias = null;
        boolean quoted = scanner.atQuote();
        String name = scanner.name();
        if (!scanner.peek("::") && scanner.accept(":")) {
            alias = name;
            quoted = scanner.atQuote();
            name = scanner.name();
        }
        if (!quoted && name.equals("count") && scanner.accept("()")) {
            return new Selection.Value(alias, null, null, Selection.Aggregate.COUNT, cast(scanner));
        } else if (scanner.peek("!") || scanner.peek("(")) {
            return embed(scanner, alias, name, depth);
        }
        Field field = scanner.pathFrom(name);
        String cast = cast(scanner);
        Selection.Aggregate aggregate = scanner.accept(AGGREGATE)
                .map(word -> Selection.Aggregate.valueOf(word.toUpperCase(Locale.ROOT)))
                .orElse(null);
        return new Selection.Value(alias, field, cast, aggregate, aggregate == null ? null : cast(scanner));
    }

    private static Selection embed(Scanner scanner, @Nullable String alias, String target, int depth) {
        String hint = null;
        boolean inner = false;
        while (scanner.accept("!")) {
            boolean quoted = scanner.atQuote();
            String word = scanner.name();
            if (quoted || !(word.equals("inner") || word.equals("left"))) {
                hint = word;
            } else {
                inner |= word.equals("inner");
            }
        }
        scanner.expect("(");
        List<Selection> items = scanner.peek(")") ? List.of() : scanner.list(() -> item(scanner, depth + 1));
        scanner.expect(")");
        return new Selection.Embed(alias, target, hint, inner, items);
    }

    private static @Nullable String cast(Scanner scanner) {
        return scanner.accept("::") ? scanner.name().toLowerCase(Locale.ROOT) : null;
    }
}
