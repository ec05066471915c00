package io.fanfold.schema;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A column's type, with domains resolved.
 *
 * @param sql the base type as it is written in a cast, with its modifiers
 * @param collation the collation as it is written in SQL, if the type has one
 * @param codePointOrder whether that collation is known to sort by code point
 * @param labels an enum's labels in their order
 */
public record ColumnType(
        String sql, Kind kind, @Nullable String collation, boolean codePointOrder, List<String> labels) {
    public static final ColumnType BIGINT = of("bigint", Kind.INTEGER);
    public static final ColumnType JSON = of("json", Kind.JSON);
    public static final ColumnType JSONB = of("jsonb", Kind.JSONB);

    /** The types whose text form Fanfold understands. Everything about any {@code OTHER} is left to PostgreSQL. */
    public enum Kind {
        INTEGER,
        NUMERIC,
        FLOAT,
        BOOLEAN,
        DATE,
        TIME,
        TIMESTAMP,
        TIMESTAMPTZ,
        UUID,
        TEXT,
        PADDED_TEXT,
        ENUM,
        JSON,
        JSONB,
        BYTEA,
        OTHER
    }

    public static ColumnType of(String sql, Kind kind) {
        return new ColumnType(sql, kind, null, false, List.of());
    }

    /** {@code text}, an SQL expression, as a value of this type under this collation. */
    public String cast(String text) {
        return "(" + text + "::" + sql + (collation == null ? "" : " COLLATE " + collation) + ")";
    }
}
