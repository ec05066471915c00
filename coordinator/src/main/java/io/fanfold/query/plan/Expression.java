package io.fanfold.query.plan;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.literal;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Sql;
import io.fanfold.query.syntax.Field;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Relation;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A piece of SQL with the type of its value. */
public record Expression(Sql sql, ColumnType type, boolean nullable, boolean indexed) {
    /** Text in the database's own collation. */
    private static final ColumnType TEXT = ColumnType.text("text", "\"default\"", false);

    /** The casts that a query may ask for. Other types, such as regclass, would let it look into the system. */
    private static final Map<String, ColumnType> CASTS = new TreeMap<>();

    static {
        allow(ColumnType.Kind.INTEGER, "smallint", "int2", "integer", "int", "int4", "bigint", "int8");
        allow(ColumnType.Kind.NUMERIC, "numeric", "decimal");
        allow(ColumnType.Kind.FLOAT, "real", "float4", "float", "float8");
        allow(ColumnType.Kind.BOOLEAN, "boolean", "bool");
        allow(ColumnType.Kind.TEXT, "text", "varchar");
        allow(ColumnType.Kind.OTHER, "interval", "timetz", "money", "inet");
        for (String name : List.of("date", "time", "timestamp", "timestamptz", "uuid", "json", "jsonb")) {
            allow(ColumnType.Kind.valueOf(name.toUpperCase(Locale.ROOT)), name);
        }
    }

    static Expression of(Sql sql, ColumnType type) {
        return new Expression(sql, type, true, false);
    }

    static Expression of(String alias, Column column) {
        return new Expression(
                new Sql(alias + "." + identifier(column.name())), column.type(), column.nullable(), column.indexed());
    }

    static Expression of(String alias, Relation relation, Field field) {
        Expression column = of(alias, relation.column(field.column()));
        if (field.path().isEmpty()) {
            return column;
        }
        Sql sql = column.sql();
        ColumnType type = column.type().kind() == ColumnType.Kind.JSON ? ColumnType.JSON : ColumnType.JSONB;
        Sql path = column.type().kind() == type.kind()
                ? new Sql("(").add(sql)
                : new Sql("(to_jsonb(").add(sql).add(")");
        for (Field.Step step : field.path()) {
            path.add(step.text() ? " ->> " : " -> ").add(step.index() ? step.key() : literal(step.key()));
        }
        return of(path.add(")"), field.path().get(field.path().size() - 1).text() ? TEXT : type);
    }

    Expression cast(@Nullable String name) {
        if (name == null) {
            return this;
        }
        ColumnType target = CASTS.get(name);
        if (target == null) {
            throw ErrorCode.UNSUPPORTED
                    .error("A cast to \"" + name + "\" is not supported")
                    .withHint("The casts are " + String.join(", ", CASTS.keySet()) + ".");
        }
        if (target.kind() == ColumnType.Kind.TEXT) {
            // A cast keeps the collation of what it casts.
            target = ColumnType.text(
                    name, Objects.requireNonNullElse(type.collation(), TEXT.collation()), type.codePointOrder());
        }
        return new Expression(new Sql("(").add(sql).add(")::" + name), target, nullable, false);
    }

    /** The value as a column of a result. The driver would decode a bytea, so that goes as text. */
    Sql selected() {
        return type.kind() == ColumnType.Kind.BYTEA ? new Sql().add(sql).add("::text") : sql;
    }

    private static void allow(ColumnType.Kind kind, String... names) {
        Arrays.stream(names).forEach(name -> CASTS.put(name, ColumnType.of(name, kind)));
    }
}
