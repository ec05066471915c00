package io.fanfold.write;

import io.fanfold.fanout.Node;
import io.fanfold.fanout.Sql;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Table;
import java.util.List;

/**
 * One statement of a write, on one database.
 *
 * @param check a statement to run before it, with its semicolon, or nothing
 * @param change the {@code INSERT}, {@code UPDATE} or {@code DELETE}, without {@code RETURNING}
 * @param positions for an insert, where its rows stand in the request
 */
record Step(Node node, Sql check, Sql change, List<Integer> positions) {
    /** The check that a client's IDs were handed out. */
    static Sql checkIssued(Fence fence, Table table, long lowest, long highest) {
        return new Sql("SELECT _fanfold.check_issued(")
                .bind(table.sql())
                .add(", ")
                .bind(Long.toString(lowest))
                .add(", ")
                .bind(Long.toString(highest))
                .add(") WHERE " + fence.condition() + "; ");
    }
}
