package io.fanfold.render;

import io.fanfold.fanout.Row;
import java.util.Iterator;
import java.util.List;

/** How a list of rows is written. */
public interface RowFormat {
    void begin(Bytes out);

    void row(Bytes out, Row row, boolean first);

    void end(Bytes out);

    default Bytes write(Bytes out, List<Row> rows) {
        return write(out, rows.iterator());
    }

    default Bytes write(Bytes out, Iterator<Row> rows) {
        begin(out);
        for (boolean first = true; rows.hasNext(); first = false) {
            row(out, rows.next(), first);
        }
        end(out);
        return out;
    }
}
