package io.fanfold.schema;

import io.fanfold.database.Session;

/**
 * What a coordinator's view of the cluster is as of. Each statement carries it, and a database that knows a later
 * shard map or another schema refuses the statement.
 *
 * @param epoch rises with each change of the shard map that a coordinator must not miss
 * @param revision rises with each migration
 */
public record Fence(long epoch, long revision) {
    public static Fence read(Session session) {
        return session.list(
                        "SELECT epoch, revision FROM _fanfold.node", row -> new Fence(row.getLong(1), row.getLong(2)))
                .get(0);
    }

    /** Lowers neither number. A higher epoch waits for the writes under way, and holds new ones back meanwhile. */
    public void raise(Session session) {
        session.execute("SELECT _fanfold.raise_fence" + arguments());
    }

    /** A condition for a read: true, or an error. */
    public String condition() {
        return "_fanfold.fence" + arguments();
    }

    /** The statement that a writing transaction starts with. */
    public String admission() {
        return "SELECT _fanfold.admit" + arguments();
    }

    private String arguments() {
        return "(" + epoch + ", " + revision + ")";
    }
}
