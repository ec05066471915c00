package io.fanfold.schema;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A column's type, with domains resolved.
 *
 * @param sql the base type as it is written in a cast, with its modifiers
 * @param unboundedSql the same without modifiers, so that a cast to it cuts nothing off
 * @param collation the collation as it is written in SQL, if the type has one
 * @param codePointOrder whether that collation is known to sort by code point
 * @param labels an enum's labels in their order
 * @param guessesDates whether it holds dates, and nobody has told the database whether their day or month comes first
 * @param domain what the column is declared as, if not the base type
 */
public record ColumnType(
        String sql,
        String unboundedSql,
        Kind kind,
        @Nullable String collation,
        boolean codePointOrder,
        List<String> labels,
        boolean guessesDates,
        @Nullable Domain domain) {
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

    /** PostgreSQL ignores the implicit casts of a domain. PostgREST converts answers, bodies and filters with them. */
    public record Domain(String sql, boolean castsToJson, boolean castsFromJson, boolean castsFromText) {}

    public static ColumnType of(String sql, Kind kind) {
        return new ColumnType(sql, sql, kind, null, false, List.of(), false, null);
    }

    public static ColumnType text(String sql, @Nullable String collation, boolean codePointOrder) {
        return new ColumnType(sql, sql, Kind.TEXT, collation, codePointOrder, List.of(), false, null);
    }

    public boolean isJson() {
        return kind == Kind.JSON || kind == Kind.JSONB;
    }

    /** {@code text}, an SQL expression, as a value of this type under this collation. */
    public String cast(String text) {
        return "(" + text + "::" + sql + (collation == null ? "" : " COLLATE " + collation) + ")";
    }
}
