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
    /** A writing transaction starts with this, and then checks the {@link #condition}. Until it ends, the epoch cannot rise. */
    public static final String HOLD = "pg_advisory_xact_lock_shared(1717658214, 1)";

    public static Fence read(Session session) {
        return session.list(
                        "SELECT epoch, revision FROM _fanfold.node", row -> new Fence(row.getLong(1), row.getLong(2)))
                .get(0);
    }

    /** Lowers neither number. A higher epoch waits for the writes under way, and holds new ones back meanwhile. */
    public void raise(Session session) {
        session.execute("SELECT _fanfold.raise_fence" + arguments());
    }

    /** A condition: true, or an error. It is as new as the statement's first lock on a table. */
    public String condition() {
        return "_fanfold.fence" + arguments();
    }

    private String arguments() {
        return "(" + epoch + ", " + revision + ")";
    }
}
