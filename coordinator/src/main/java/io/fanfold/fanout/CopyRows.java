package io.fanfold.fanout;

import io.fanfold.database.SqlErrors;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;
import org.postgresql.core.BaseConnection;

/**
 * The rows of one query, read from {@code COPY} in text format: one snapshot, one row in memory at a time. A large row
 * counts against the request's memory until the next is asked for, so the caller must have let go of it by then.
 */
public final class CopyRows implements Iterator<Row> {
    private final Link link;
    private final Allowance allowance;
    private final CopyOut copy;
    private final int columns;
    private boolean finished;
    private byte @Nullable [] pending;
    private long lastRowCost;

    CopyRows(Link link, Allowance allowance, BaseConnection connection, Sql query, int columns) {
        this.link = link;
        this.allowance = allowance;
        this.columns = columns;
        try {
            copy = connection.getCopyAPI().copyOut("COPY (" + query.inline() + ") TO STDOUT");
        } catch (SQLException e) {
            throw SqlErrors.translate(link.node().database().label(), e);
        }
    }

    @Override
    public boolean hasNext() {
        if (pending == null && !finished) {
            allowance.release(lastRowCost);
            lastRowCost = 0;
            try {
                pending = copy.readFromCopy();
            } catch (SQLException e) {
                throw link.explain(SqlErrors.translate(link.node().database().label(), e));
            }
            finished = pending == null;
        }
        return pending != null;
    }

    @Override
    public Row next() {
        byte[] line = hasNext() ? pending : null;
        if (line == null) {
            throw new NoSuchElementException();
        }
        pending = null;
        byte[][] fields = new byte[columns][];
        int start = 0;
        for (int column = 0; column < columns; column++) {
            int end = start;
            boolean escaped = false;
            for (byte next = line[end]; next != '\t' && next != '\n'; next = line[++end]) {
                escaped |= next == '\\';
            }
            if (!escaped) {
                fields[column] = Arrays.copyOfRange(line, start, end);
            } else if (end - start != 2 || line[start + 1] != 'N') {
                fields[column] = unescape(line, start, end);
            }
            start = end + 1;
        }
        lastRowCost = Messages.streamedRowCost(line.length);
        allowance.release(lastRowCost);
        return new Row(link.index(), fields);
    }

    boolean isFinished() {
        return finished;
    }

    private static byte[] unescape(byte[] line, int start, int end) {
        int length = start;
        for (int i = start; i < end; i++) {
            line[length++] = line[i] != '\\'
                    ? line[i]
                    : switch (line[++i]) {
                        case 'b' -> (byte) '\b';
                        case 'f' -> (byte) '\f';
                        case 'n' -> (byte) '\n';
                        case 'r' -> (byte) '\r';
                        case 't' -> (byte) '\t';
                        case 'v' -> (byte) 0x0B;
                        default -> line[i];
                    };
        }
        return Arrays.copyOfRange(line, start, length);
    }
}
