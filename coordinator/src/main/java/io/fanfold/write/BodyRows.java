package io.fanfold.write;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.literal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Json;
import io.fanfold.database.Quote;
import io.fanfold.fanout.Sql;
import io.fanfold.schema.Column;
import io.fanfold.schema.Table;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a body, and the SQL that makes PostgreSQL read them. A row goes by its position in the body.
 *
 * @param columns the table's columns that the rows set
 */
record BodyRows(Table table, List<Column> columns, List<BodyRow> rows, JsonText text, Shape shape) {
    /** What the rows are in {@link #text}. */
    sealed interface Shape {}

    /** JSON objects. */
    record Objects(boolean inArray) implements Shape {}

    /** Arrays of a CSV's fields. */
    record Lines(List<String> header) implements Shape {}

    static BodyRows none(Table table) {
        return new BodyRows(table, List.of(), List.of(), new JsonText(), new Objects(false));
    }

    int size() {
        return rows.size();
    }

    boolean has(int position, Column column) {
        return rows.get(position).keys().get(table.relation().columns().indexOf(column));
    }

    /** Whether one of the rows lacks the column. */
    boolean anyLacks(List<Integer> positions, Column column) {
        int index = table.relation().columns().indexOf(column);
        return positions.stream()
                .anyMatch(position -> !rows.get(position).keys().get(index));
    }

    /** The value of a seed column, unless it is missing or null. */
    OptionalLong id(int position, String column) {
        @Nullable Long[] ids = rows.get(position).ids();
        Long id = ids == null ? null : ids[table.seedColumns().indexOf(column)];
        return id == null ? OptionalLong.empty() : OptionalLong.of(id);
    }

    /** A column's value in a row of {@link #from}. A CSV's field for a JSON column is the document, not a string in it. */
    String value(Column column) {
        return "r." + identifier(column.name())
                + (isDocumentText(column) ? "::" + column.type().sql() : "");
    }

    /** Whether a row of {@link #from}, with keys, lacks the column. */
    static String lacks(Column column) {
        return "e.value -> " + literal(column.name()) + " IS NULL";
    }

    /**
     * A {@code FROM} clause with some of the rows, in their order.
     *
     * @param newIds for each row an ID to give it, if they need any
     * @param withKeys whether {@link #lacks} is going to be asked
     */
    Sql from(List<Integer> positions, long @Nullable [] newIds, List<Column> read, boolean withKeys) {
        Sql json = json(positions, newIds).bind();
        // A record needs a column, and any value can be read as json.
        String record = read.isEmpty()
                ? " r (unread json)"
                : read.stream()
                        .map(column -> identifier(column.name()) + " "
                                + (isDocumentText(column)
                                        ? "text"
                                        : column.type().sql()))
                        .collect(joining(", ", " r (", ")"));
        if (shape instanceof Lines lines) {
            List<String> keys = Stream.concat(
                            lines.header().stream(), Stream.ofNullable(newIds == null ? null : table.idColumn()))
                    .toList();
            return new Sql(" FROM json_array_elements(")
                    .add(json)
                    .add(") a, pg_catalog.json_object(")
                    .constant(Quote.array(keys))
                    .add(", ARRAY(SELECT json_array_elements_text(a.value))) e (value), json_to_record(e.value)"
                            + record);
        }
        return withKeys
                ? new Sql(" FROM json_array_elements(").add(json).add(") e, json_to_record(e.value)" + record)
                : new Sql(" FROM json_to_recordset(").add(json).add(")" + record);
    }

    private boolean isDocumentText(Column column) {
        return shape instanceof Lines && column.type().isJson();
    }

    /** A new ID goes last in its row: where a key comes twice, PostgreSQL takes the last. */
    private JsonText json(List<Integer> positions, long @Nullable [] newIds) {
        String key = newIds == null || shape instanceof Lines
                ? ""
                : new String(Json.write(requireNonNull(table.idColumn())), UTF_8) + ":";
        JsonText json = new JsonText().add("[");
        for (int i = 0; i < positions.size(); i++) {
            BodyRow row = rows.get(positions.get(i));
            json.add(i == 0 ? "" : ",");
            if (newIds == null) {
                json.add(text, row.start(), row.end());
            } else if (shape instanceof Lines) {
                json.add(text, row.start(), row.end() - 1).add("," + newIds[i] + "]");
            } else if (row.keys().isEmpty()) {
                json.add("{" + key + newIds[i] + "}");
            } else {
                json.add(text, row.start(), row.end() - 1).add("," + key + newIds[i] + "}");
            }
        }
        return json.add("]");
    }
}
