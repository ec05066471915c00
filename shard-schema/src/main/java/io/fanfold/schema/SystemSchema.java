package io.fanfold.schema;

import io.fanfold.database.Database;
import io.fanfold.database.Resource;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/** The {@code _fanfold} schema, which says what a database is to Fanfold. */
public final class SystemSchema {
    public static final int FORMAT = 2;
    public static final int REFERENCE_SEED = -1;

    /** A server that is being restored takes reads before it has replayed the newest commits. */
    public static final String REFUSE_RECOVERY =
            "SELECT _fanfold.refuse('57P03', 'The server is in recovery') WHERE pg_is_in_recovery()";

    private static final String DEFINITION = Resource.read(SystemSchema.class, "system.sql");

    private SystemSchema() {}

    /** Which database of which cluster this is. */
    public record Identity(UUID cluster, int seed) {
        /** Statements that fail on any other database, and on this one while it is in recovery. */
        public String check() {
            return "SELECT _fanfold.expect('" + cluster + "', " + seed + "); " + REFUSE_RECOVERY;
        }

        /** A session for work that holds locks, on a database that has been checked to be this one. */
        public Session connect(Database database) {
            return database.connectWithHeartbeat().begunWith(check());
        }

        /** A session on a database that has been checked to be this one. */
        public Session connect(Database database, Duration patience) {
            return database.connect(patience).begunWith(check());
        }
    }

    /** Empty for a database that Fanfold has never touched. */
    public static Optional<Identity> identity(Session session) {
        if (!session.test("SELECT to_regclass('_fanfold.node') IS NOT NULL")) {
            return Optional.empty();
        }
        long format = session.number("SELECT format FROM _fanfold.node");
        if (format > FORMAT) {
            throw ErrorCode.MISCONFIGURED
                    .error("A newer Fanfold wrote " + session.label() + ": it has format " + format)
                    .withHint("Upgrade Fanfold; this release reads format " + FORMAT + ".");
        }
        return session
                .list(
                        "SELECT cluster, seed FROM _fanfold.node",
                        row -> new Identity(UUID.fromString(row.getString(1)), row.getInt(2)))
                .stream()
                .findFirst();
    }

    /** Call within a transaction. */
    public static void install(Session session, Identity identity) {
        session.execute(DEFINITION);
        session.update(
                "INSERT INTO _fanfold.node (format, cluster, seed, holds_rows, rules_checked) VALUES (?, ?, ?, ?, true)",
                FORMAT,
                identity.cluster(),
                identity.seed(),
                identity.seed() == REFERENCE_SEED);
        new Fence(0, 0).raise(session);
    }

    public static boolean isCurrent(Session session) {
        return session.test("SELECT format = ? FROM _fanfold.node", FORMAT);
    }

    /** Brings an earlier format to this one. Call within a transaction. */
    public static void upgrade(Session session) {
        session.execute(DEFINITION + """
                ; UPDATE public.fanfold_schema_history h SET content = f.content FROM _fanfold.schema_files f
                WHERE f.name = script AND installed_rank = (
                    SELECT max(installed_rank) FROM public.fanfold_schema_history WHERE script = h.script AND success);
                DELETE FROM _fanfold.schema_files WHERE name <> 'fanfold.yaml';
                UPDATE _fanfold.node SET format =""" + FORMAT);
        new Fence(0, 0).raise(session);
    }

    /** A digest of the served tables' columns and of the revision, which is the same on every database of a sound cluster. */
    public static String fingerprint(Session session) {
        return session.text("""
                SELECT concat((SELECT revision FROM _fanfold.node), ':', md5(string_agg(line, ',' ORDER BY line COLLATE "C")))
                FROM (SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull) AS line
                      FROM _fanfold.tables JOIN pg_class c ON c.oid = relation
                      JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped) columns
                """);
    }
}
