package io.fanfold.query.syntax;

import io.fanfold.error.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code not.op(modifier).value}, and trees of them under {@code and} and {@code or}. */
final class FilterParser {
    private static final int MOST_VALUES = 10_000;
    private static final Pattern OPERATOR = Pattern.compile("(?:not\\.)?([a-z]++)(?:\\([^()]*+\\))?\\.");
    private static final Pattern JUNCTION = Pattern.compile("((?:not\\.)?(?:and|or))\\s*(?=\\()");
    private static final Pattern WHOLE_QUOTED =
            Pattern.compile("(?=(\"(?:[^\"\\\\]++|\\\\.)*+\")\\s*[,)])", Pattern.DOTALL);
    private static final Pattern BRACED = Pattern.compile("(\\{[^{}]*+})(?=\\s*[,)])");
    private static final Set<String> TRUTHS = Set.of("null", "not_null", "true", "false", "unknown");

    private FilterParser() {}

    static boolean startsWithOperator(String value) {
        Matcher start = OPERATOR.matcher(value);
        return start.lookingAt() && Operator.BY_NAME.containsKey(start.group(1));
    }

    static Condition comparison(Field field, Parameter parameter) {
        Scanner scanner = new Scanner("the filter on " + parameter.name(), parameter.value());
        Condition condition = comparison(scanner, field, false);
        scanner.end();
        return condition;
    }

    static Condition junction(boolean negated, boolean all, Parameter parameter) {
        Scanner scanner = new Scanner("the filter " + parameter.name(), parameter.value());
        Condition condition = junction(scanner, negated, all, 1);
        scanner.end();
        return condition;
    }

    private static Condition junction(Scanner scanner, boolean negated, boolean all, int depth) {
        scanner.checkDepth(depth);
        scanner.expect("(");
        List<Condition> parts = scanner.list(() -> scanner.accept(JUNCTION)
                .map(word -> junction(scanner, word.startsWith("not."), word.endsWith("and"), depth + 1))
                .orElseGet(() -> {
                    Field field = scanner.field();
                    scanner.expect(".");
                    return comparison(scanner, field, true);
                }));
        scanner.expect(")");
        return new Condition.Junction(negated, all, parts);
    }

    private static Condition comparison(Scanner scanner, Field field, boolean nested) {
        boolean negated = scanner.accept("not.");
        Operator operator = Operator.BY_NAME.get(scanner.until(".("));
        if (operator == null) {
            throw scanner.expected("an operator, as in eq.5,")
                    .withHint("The operators are " + String.join(", ", new TreeSet<>(Operator.BY_NAME.keySet())) + ".");
        }
        String modifier = null;
        if (scanner.accept("(")) {
            modifier = scanner.until(")");
            if (!operator.isTextSearch()
                    && !(operator.takesQuantifier() && (modifier.equals("any") || modifier.equals("all")))) {
                throw scanner.expected(operator.takesQuantifier() ? "any or all" : "no modifier");
            }
            scanner.expect(")");
        }
        scanner.expect(".");
        if (operator == Operator.IN) {
            return new Condition.Comparison(negated, field, operator, null, values(scanner));
        }
        String value = !nested ? scanner.until("") : scanner.accept(BRACED).orElseGet(() -> element(scanner));
        if (operator == Operator.IS) {
            value = value.toLowerCase(Locale.ROOT);
            if (!TRUTHS.contains(value)) {
                throw scanner.expected("null, not_null, true, false or unknown");
            }
        }
        return new Condition.Comparison(negated, field, operator, modifier, List.of(value));
    }

    private static List<String> values(Scanner scanner) {
        scanner.expect("(");
        List<String> values = new ArrayList<>();
        if (!scanner.accept(")")) {
            do {
                values.add(element(scanner));
                if (values.size() > MOST_VALUES) {
                    throw ErrorCode.BAD_PARAMETER.error("A list can have at most " + MOST_VALUES + " values");
                }
            } while (scanner.accept(","));
            scanner.expect(")");
        }
        return values;
    }

    /** A value in a list. It is quoted only if the quotes enclose all of it. */
    private static String element(Scanner scanner) {
        return scanner.peek("\"") && scanner.accept(WHOLE_QUOTED).isPresent() ? scanner.quoted() : scanner.until(",)");
    }
}
