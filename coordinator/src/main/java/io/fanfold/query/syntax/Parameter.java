package io.fanfold.query.syntax;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.eclipse.jetty.util.UrlEncoded;
import org.jspecify.annotations.Nullable;

/** One decoded {@code name=value} of a query string. */
public record Parameter(String name, String value) {
    private static final int MOST = 1000;
    private static final Pattern AGGREGATE = Pattern.compile("\\w+\\.(count|sum|avg|min|max)\\(\\)");
    private static final Pattern DIRECTION =
            Pattern.compile("\\w+(\\([^()]*\\))?(\\.(asc|desc|nullsfirst|nullslast)){1,2}\\s*(,|$)");
    private static final Pattern HUGE = Pattern.compile("0*+\\d{16,}");

    public static List<Parameter> parse(@Nullable String query) {
        List<Parameter> parameters = new ArrayList<>();
        if (query == null) {
            return parameters;
        }
        try {
            UrlEncoded.decodeUtf8To(
                    query,
                    0,
                    query.length(),
                    (name, value) -> parameters.add(new Parameter(name, value)),
                    false,
                    false,
                    false);
        } catch (IllegalArgumentException e) {
            throw ErrorCode.BAD_PARAMETER
                    .error("The query string is not percent-encoded UTF-8")
                    .withHint("Write % as %25; in like and ilike, * stands for %.");
        }
        if (parameters.size() > MOST) {
            throw ErrorCode.BAD_PARAMETER.error("A query can have at most " + MOST + " parameters");
        }
        return parameters;
    }

    /**
     * Whether this is a filter, whatever its name: its value starts with an operator. In {@code select=like.sum()} and
     * {@code order=match(name).desc}, that word is the name of a column or a table.
     */
    public boolean isFilter() {
        return FilterParser.startsWithOperator(value)
                && !(name.equals("select") && AGGREGATE.matcher(value).lookingAt())
                && !((name.equals("order") || name.endsWith(".order"))
                        && DIRECTION.matcher(value).lookingAt());
    }

    /** The value as a number of rows. No table reaches {@link Query#LARGEST_OFFSET}, so all beyond it mean the same. */
    public long rows() {
        return HUGE.matcher(value).matches() ? Query.LARGEST_OFFSET : number(0, Query.LARGEST_OFFSET);
    }

    /** The value as a whole number within bounds. */
    public long number(long least, long most) {
        try {
            long number = Long.parseLong(value);
            if (number >= least && number <= most) {
                return number;
            }
        } catch (NumberFormatException e) {
            throw outOfRange(least, most);
        }
        throw outOfRange(least, most);
    }

    /** The value, which must be one of the choices. */
    public String choice(String... choices) {
        if (!List.of(choices).contains(value)) {
            throw ErrorCode.BAD_PARAMETER.error(
                    name + " must be " + String.join(" or ", choices) + ", not \"" + Scanner.excerpt(value) + "\"");
        }
        return value;
    }

    private FanfoldException outOfRange(long least, long most) {
        return ErrorCode.BAD_PARAMETER.error(name + " must be a whole number from " + least + " to " + most + ", not \""
                + Scanner.excerpt(value) + "\"");
    }
}
