package io.fanfold.render;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.fanout.Row;
import io.fanfold.query.plan.Output;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** RFC 4180 with a header. Values are PostgreSQL's text; null is an empty field, and the empty string is {@code ""}. */
public final class CsvFormat implements RowFormat {
    private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);
    private static final byte[] LINE_END = {'\r', '\n'};
    private static final byte[] NULL_WORD = "NULL".getBytes(UTF_8);
    private static final Pattern PLAIN_NUMBER = Pattern.compile("-\\d+(\\.\\d+)?");

    private final List<Output> outputs;
    private final byte separator;
    private final boolean forSpreadsheets;
    private final boolean[] numeric;
    private final boolean[] needsQuotes = new boolean[256];

    /** @param forSpreadsheets whether to mark the file as UTF-8, and to keep text from being run as a formula */
    public CsvFormat(List<Output> outputs, char separator, boolean forSpreadsheets) {
        this.outputs = outputs;
        this.separator = (byte) separator;
        this.forSpreadsheets = forSpreadsheets;
        numeric = new boolean[outputs.size()];
        for (int i = 0; i < numeric.length; i++) {
            numeric[i] = switch (outputs.get(i).kind()) {
                case INTEGER, NUMERIC, FLOAT -> true;
                default -> false;
            };
        }
        // A spreadsheet may split at another separator than ours, and then start a cell within an unquoted field.
        (separator + (forSpreadsheets ? "\"\r\n,;\t" : "\"\r\n"))
                .chars()
                .forEach(special -> needsQuotes[special] = true);
    }

    @Override
    public void begin(Bytes out) {
        if (forSpreadsheets) {
            out.add(BYTE_ORDER_MARK);
        }
        for (int i = 0; i < outputs.size(); i++) {
            text(i == 0 ? out : out.add(separator), outputs.get(i).name().getBytes(UTF_8));
        }
        out.add(LINE_END);
    }

    @Override
    public void row(Bytes out, Row row, boolean first) {
        for (int i = 0; i < numeric.length; i++) {
            if (i > 0) {
                out.add(separator);
            }
            byte[] value = row.field(i);
            if (value != null && numeric[i] && value[value.length - 1] <= '9') {
                out.add(value);
            } else if (value != null) {
                text(out, value);
            }
        }
        out.add(LINE_END);
    }

    @Override
    public void end(Bytes out) {}

    private void text(Bytes out, byte[] value) {
        boolean formula = forSpreadsheets && isFormula(value);
        // A line that holds only \. ends the data for PostgreSQL's COPY, and in a body a bare NULL is null.
        boolean quoted = formula || value.length == 0 || value[0] == '\\' || Arrays.equals(value, NULL_WORD);
        for (byte next : value) {
            quoted |= needsQuotes[next & 0xFF];
        }
        if (!quoted) {
            out.add(value);
            return;
        }
        out.add('"');
        if (formula) {
            out.add('\'');
        }
        int from = 0;
        for (int i = 0; i < value.length; i++) {
            if (value[i] == '"') {
                out.add(value, from, i + 1);
                from = i;
            }
        }
        out.add(value, from, value.length).add('"');
    }

    private static boolean isFormula(byte[] value) {
        for (byte next : value) {
            if (next != ' ') {
                return switch (next) {
                    case '=', '+', '@', '\t', '\r', '\n' -> true;
                    case '-' ->
                        !PLAIN_NUMBER.matcher(new String(value, ISO_8859_1)).matches();
                    default -> false;
                };
            }
        }
        return false;
    }
}
