package io.fanfold.render;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.fanout.Row;
import io.fanfold.query.plan.Output;
import io.fanfold.schema.ColumnType;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An array of objects, with each value as PostgreSQL's {@code to_json} renders it. */
public final class JsonFormat implements RowFormat {
    private static final byte[] NULL = "null".getBytes(US_ASCII);
    private static final byte[] TRUE = "true".getBytes(US_ASCII);
    private static final byte[] FALSE = "false".getBytes(US_ASCII);
    private static final byte[] ZONE_MINUTES = ":00".getBytes(US_ASCII);

    private final ColumnType.Kind[] kinds;
    private final byte[][] keys;

    public JsonFormat(List<Output> outputs) {
        kinds = new ColumnType.Kind[outputs.size()];
        keys = new byte[outputs.size()][];
        for (int i = 0; i < keys.length; i++) {
            kinds[i] = outputs.get(i).kind();
            Bytes key = new Bytes(32).add(i == 0 ? "" : ",");
            string(key, outputs.get(i).name().getBytes(UTF_8));
            keys[i] = key.add(':').toArray();
        }
    }

    @Override
    public void begin(Bytes out) {
        out.add('[');
    }

    @Override
    public void row(Bytes out, Row row, boolean first) {
        if (!first) {
            out.add(',');
        }
        out.add('{');
        for (int i = 0; i < keys.length; i++) {
            value(out.add(keys[i]), kinds[i], row.field(i));
        }
        out.add('}');
    }

    @Override
    public void end(Bytes out) {
        out.add(']');
    }

    private static void value(Bytes out, ColumnType.Kind kind, byte @Nullable [] text) {
        if (text == null) {
            out.add(NULL);
            return;
        }
        switch (kind) {
            case INTEGER, JSON, JSONB -> out.add(text);
            case BOOLEAN -> out.add(text[0] == 't' ? TRUE : FALSE);
            case NUMERIC, FLOAT -> {
                // NaN and the infinities end in a letter, and are strings.
                if (text[text.length - 1] <= '9') {
                    out.add(text);
                } else {
                    string(out, text);
                }
            }
            case TIMESTAMP, TIMESTAMPTZ -> timestamp(out, text, kind == ColumnType.Kind.TIMESTAMPTZ);
            default -> string(out, text);
        }
    }

    /** From {@code 2020-01-02 03:04:05+00 BC} to {@code 2020-01-02T03:04:05+00:00 BC}. */
    private static void timestamp(Bytes out, byte[] text, boolean zoned) {
        if (text[text.length - 1] == 'y') {
            string(out, text);
            return;
        }
        int space = "yyyy-mm-dd".length();
        while (text[space] != ' ') {
            space++;
        }
        int end = text.length - (text[text.length - 1] == 'C' ? " BC".length() : 0);
        out.add('"').add(text, 0, space).add('T').add(text, space + 1, end);
        if (zoned) {
            out.add(ZONE_MINUTES);
        }
        out.add(text, end, text.length).add('"');
    }

    private static void string(Bytes out, byte[] text) {
        out.add('"');
        int from = 0;
        for (int i = 0; i < text.length; i++) {
            int next = text[i] & 0xFF;
            if (next < ' ' || next == '"' || next == '\\') {
                int letter = "\"\\\b\f\n\r\t".indexOf(next);
                out.add(text, from, i).add('\\');
                out.add(
                        letter < 0
                                ? "u00" + HexFormat.of().toHexDigits(text[i])
                                : "\"\\bfnrt".substring(letter, letter + 1));
                from = i + 1;
            }
        }
        out.add(text, from, text.length).add('"');
    }
}
