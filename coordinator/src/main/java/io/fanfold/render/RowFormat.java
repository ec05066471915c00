package io.fanfold.render;

import io.fanfold.fanout.Row;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Iterator;
import java.util.List;

/** How a list of rows is written. */
public interface RowFormat {
    int FLUSH_BYTES = 64 << 10;

    void begin(Bytes out);

    void row(Bytes out, Row row, boolean first);

    void end(Bytes out);

    default Bytes write(Bytes out, List<Row> rows) {
        begin(out);
        for (int i = 0; i < rows.size(); i++) {
            row(out, rows.get(i), i == 0);
        }
        end(out);
        return out;
    }

    /** Writes rows as they come, holding few bytes at a time. */
    default void stream(Iterator<Row> rows, OutputStream stream) throws IOException {
        Bytes out = new Bytes(2 * FLUSH_BYTES);
        begin(out);
        for (boolean first = true; rows.hasNext(); first = false) {
            row(out, rows.next(), first);
            if (out.size() >= FLUSH_BYTES) {
                out.drainTo(stream);
            }
        }
        end(out);
        out.drainTo(stream);
    }
}
