package io.fanfold.write;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.query.plan.AmbiguousDates;
import io.fanfold.query.plan.DomainCasts;
import io.fanfold.schema.Column;
import io.fanfold.schema.Table;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Takes the cells of a body as its parser meets them, checks what PostgreSQL cannot, and keeps what routes the rows. */
final class RowCollector {
    private static final int MOST_ROWS = 100_000;
    private static final int LONGEST_EXCERPT = 70;
    /** What is kept for a row until it is written, on the scale on which a byte of the body counts twice. */
    private static final int ROW_BYTES = 48;

    private final Table table;
    private final List<Column> columns;
    private final boolean allKeys;
    private final boolean keysMustMatch;
    private final LongConsumer memory;
    private final Map<String, Integer> positions = new HashMap<>();
    private final BitSet written = new BitSet();
    private final List<BodyRow> rows = new ArrayList<>();
    private BitSet keys = new BitSet();
    private @Nullable Long @Nullable [] ids;
    private int line;
    private long rowBytes;
    private long extraChars;

    /** @param memory is told how much the rows need so far, and may throw */
    RowCollector(Table table, WriteRequest request, LongConsumer memory) {
        this.table = table;
        this.memory = memory;
        columns = table.relation().columns();
        allKeys = request.columns().isEmpty();
        keysMustMatch = allKeys && !request.missingIsDefault();
        for (int i = 0; i < columns.size(); i++) {
            positions.put(columns.get(i).name(), i);
        }
        for (String name : request.columns().orElse(List.of())) {
            Integer position = positions.get(name);
            if (position == null) {
                throw unknownColumn("", table.name(), name);
            }
            written.set(position);
        }
    }

    /** @param place where the name stands, with a colon and a space, or nothing */
    static FanfoldException unknownColumn(String place, String table, String name) {
        return ErrorCode.UNKNOWN_BODY_COLUMN.error(
                place + "Table \"" + table + "\" has no column \"" + excerpt(name) + "\"");
    }

    String rowName() {
        return BodyRow.name(rows.size(), line);
    }

    String cellName(String column) {
        return BodyRow.cellName(rows.size(), line, column);
    }

    void startRow(int line) {
        if (rows.size() == MOST_ROWS) {
            throw ErrorCode.TOO_LARGE.error("A request can have at most " + MOST_ROWS + " rows");
        }
        this.line = line;
    }

    /** Notes that the row has a key. Returns its column if {@link #value} needs the value. */
    @Nullable
    Column key(String name) {
        Integer position = positions.get(name);
        if (position == null && allKeys) {
            throw unknownColumn(rowName() + ": ", table.name(), name);
        } else if (position == null || !(allKeys || written.get(position))) {
            return null;
        }
        keys.set(position);
        Column column = columns.get(position);
        return column.type().guessesDates() || table.seedColumns().contains(name) ? column : null;
    }

    /** The value of a cell, or an element of it if it is an array. */
    void value(Column column, @Nullable String text) {
        int seedColumn = table.seedColumns().indexOf(column.name());
        if (seedColumn >= 0) {
            if (ids == null) {
                ids = new Long[table.seedColumns().size()];
            }
            ids[seedColumn] = text == null ? null : id(column, text);
        } else if (text != null) {
            AmbiguousDates.find(text).ifPresent(date -> {
                throw AmbiguousDates.refusal(cellName(column.name()), date);
            });
        }
    }

    void endRow(int start, int end) {
        BitSet previous = rows.isEmpty() ? null : rows.get(rows.size() - 1).keys();
        if (previous != null && keys.equals(previous)) {
            keys.clear();
            rows.add(new BodyRow(start, end, line, previous, ids));
        } else if (previous != null && keysMustMatch) {
            keys.xor(previous);
            throw ErrorCode.BAD_BODY
                    .error("All object keys must match")
                    .withDetails(rowName() + " differs from row 1 in the key \""
                            + columns.get(keys.nextSetBit(0)).name() + "\".")
                    .withHint("Send Prefer: missing=default to give the missing ones their defaults.");
        } else {
            rows.add(new BodyRow(start, end, line, keys, ids));
            written.or(keys);
            rowBytes += keys.size() / Byte.SIZE;
            keys = new BitSet();
        }
        ids = null;
        // A row may get an ID, with its key.
        rowBytes += ROW_BYTES + Objects.requireNonNullElse(table.idColumn(), "").length();
        memory.accept(rowBytes + extraChars);
    }

    /** Notes by how much the rows' JSON is now longer than the body. */
    void expandedBy(long chars) {
        extraChars = Math.max(chars, 0);
        memory.accept(rowBytes + extraChars);
    }

    BodyRows finish(JsonText text, BodyRows.Shape shape) {
        List<Column> given = written.stream().mapToObj(columns::get).toList();
        given.forEach(DomainCasts::checkBody);
        return new BodyRows(table, given, rows, text, shape);
    }

    private long id(Column column, String text) {
        try {
            return Long.parseLong(text.strip());
        } catch (NumberFormatException e) {
            throw new FanfoldException(
                    ErrorCode.REJECTED,
                    "22P02",
                    cellName(column.name()) + " must be an ID, a whole number, and not " + excerpt(text));
        }
    }

    private static String excerpt(String text) {
        return text.codePoints()
                .limit(LONGEST_EXCERPT)
                .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
                .toString();
    }
}
