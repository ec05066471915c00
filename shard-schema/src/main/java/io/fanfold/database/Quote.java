package io.fanfold.database;

import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import java.util.Collection;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** The only place where names and values become SQL text. */
public final class Quote {
    private Quote() {}

    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String identifiers(Collection<String> names) {
        return names.stream().map(Quote::identifier).collect(joining(", "));
    }

    /** An untyped constant. Relies on {@code standard_conforming_strings}, which every session sets. */
    public static String literal(String value) {
        return '\'' + withoutNul(value).replace("'", "''") + '\'';
    }

    /** The text form of a one-dimensional array. */
    public static String array(Iterable<? extends @Nullable String> elements) {
        StringJoiner text = new StringJoiner(",", "{", "}");
        for (String element : elements) {
            text.add(
                    element == null
                            ? "NULL"
                            : '"' + element.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
        }
        return text.toString();
    }

    public static String withoutNul(String value) {
        if (value.indexOf(0) >= 0) {
            throw ErrorCode.BAD_PARAMETER.error("PostgreSQL text cannot hold the NUL character");
        }
        return value;
    }
}
