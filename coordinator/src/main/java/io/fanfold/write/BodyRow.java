package io.fanfold.write;

import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * One row of a request.
 *
 * @param start where it starts in the rows' JSON
 * @param line where it starts in a CSV, or else 0
 * @param keys the positions in the table of the columns that it has
 * @param ids its values for the table's seed columns; null if it has none
 */
record BodyRow(
        int start, int end, int line, BitSet keys, @Nullable Long @Nullable [] ids) {
    /** What a message calls the row at a position, to start a sentence with. */
    static String name(int position, int line) {
        return "Row " + (position + 1) + (line == 0 ? "" : " (line " + line + ")");
    }

    static String cellName(int position, int line, String column) {
        return name(position, line) + ", column \"" + column + "\",";
    }
}
