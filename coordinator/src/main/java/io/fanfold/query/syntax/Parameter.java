package io.fanfold.query.syntax;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.jetty.util.UrlEncoded;
import org.jspecify.annotations.Nullable;

/** One decoded {@code name=value} of a query string. */
public record Parameter(String name, String value) {
    private static final int MOST = 1000;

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

    /** Whether this is a filter, whatever its name: its value starts with an operator. */
    public boolean isFilter() {
        return FilterParser.startsWithOperator(value)
                && !(name.equals("order") && value.matches("\\w+\\.(asc|desc|nulls).*"));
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
