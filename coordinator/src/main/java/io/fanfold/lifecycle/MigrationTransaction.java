package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.literal;
import static java.util.Objects.requireNonNull;

import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.TableCopy;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One open transaction on the reference database and on each shard, which commit all or none.
 *
 * <p>The shards are prepared, and the reference database's commit then decides. That runs in the session which holds the
 * schema lock, so whoever gets the lock next finds the outcome final, and {@linkplain #recover finishes} the shards.
 * PostgreSQL cannot prepare a transaction that has used a temporary table or NOTIFY. The shards then commit plainly
 * after the decision, and one that misses its commit runs the scripts again.
 */
final class MigrationTransaction implements AutoCloseable {
    static final String PREPARED =
            "FROM pg_prepared_xacts WHERE database = current_database() AND gid LIKE 'fanfold-migration %'";
    /** The SQLSTATE with which {@link #commit} says that only an unprepared commit will do. */
    static final String UNPREPARABLE = "FF0A0";

    private static final Logger LOG = LoggerFactory.getLogger(MigrationTransaction.class);

    private final UUID id = UUID.randomUUID();
    private final ScriptSession reference;
    private final Map<Shard, ScriptSession> shards = new ConcurrentSkipListMap<>(Comparator.comparingInt(Shard::seed));

    MigrationTransaction(Cluster cluster, Session lock, List<Shard> serving) {
        reference = new ScriptSession(lock, cluster.reference());
        try {
            Parallel.each(
                    serving,
                    shard -> shards.put(shard, new ScriptSession(cluster.connect(shard), cluster.database(shard))));
            all().forEach(database -> {
                database.session().execute("BEGIN");
                database.reset();
            });
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Commits or rolls back what a migration left prepared on a shard. Call with the schema lock, shared at least. */
    static void recover(Session reference, Session shard) {
        for (String name : shard.texts("SELECT gid " + PREPARED)) {
            boolean committed =
                    reference.test("SELECT true FROM _fanfold.migrations WHERE id = ?", name.split(" ", -1)[1]);
            shard.execute((committed ? "COMMIT" : "ROLLBACK") + " PREPARED " + literal(name));
            LOG.info("{} a migration on {}", committed ? "Committed" : "Rolled back", shard.label());
        }
    }

    /** Whether the last migration died while shards that it could not prepare were committing. */
    static boolean isUnfinished(Session reference, long shardRevision) {
        return reference.test("SELECT bool_and(unfinished) FROM _fanfold.migrations WHERE revision > ?", shardRevision);
    }

    ScriptSession reference() {
        return reference;
    }

    /** In the order of their seeds. */
    Map<Shard, ScriptSession> shards() {
        return shards;
    }

    List<ScriptSession> all() {
        return Stream.concat(Stream.of(reference), shards.values().stream()).toList();
    }

    void onShards(BiConsumer<Shard, ScriptSession> work) {
        Parallel.each(shards.keySet(), shard -> work.accept(shard, requireNonNull(shards.get(shard))));
    }

    /** Runs Fanfold's own work, which may use any of the sessions, {@linkplain ScriptSession#aside aside} on all. */
    void aside(Runnable work) {
        Runnable nested = work;
        for (ScriptSession database : all()) {
            Runnable inner = nested;
            nested = () -> database.runAside(inner);
        }
        nested.run();
    }

    boolean isEqualEverywhere(String table) {
        Set<String> digests = ConcurrentHashMap.newKeySet();
        Parallel.each(all(), database -> digests.add(TableCopy.digest(database.session(), table)));
        return digests.size() == 1;
    }

    void commit(long revision, boolean mayPrepare) {
        boolean prepares = mayPrepare
                && shards.values().stream().noneMatch(shard -> shard.session().test("SELECT pg_my_temp_schema() <> 0"));
        Session source = reference.session();
        source.update("INSERT INTO _fanfold.migrations VALUES (?, ?, ?)", id, revision, !prepares);
        try {
            if (prepares) {
                onShards((shard, database) -> database.session().execute("PREPARE TRANSACTION " + name(shard)));
            }
            source.execute("COMMIT");
        } catch (FanfoldException e) {
            source.rollBack();
            if (!source.isClosed()) {
                shards.values().stream()
                        .map(ScriptSession::session)
                        .filter(shard -> !shard.isClosed())
                        .forEach(shard -> {
                            shard.rollBack();
                            recover(source, shard);
                        });
            }
            throw e.code().equals("0A000") ? new FanfoldException(e.kind(), UNPREPARABLE, e.getMessage()) : e;
        }
        try {
            onShards((shard, database) ->
                    database.session().execute(prepares ? "COMMIT PREPARED " + name(shard) : "COMMIT"));
        } catch (FanfoldException e) {
            throw ErrorCode.MIGRATION_FAILED
                    .error("The migration is committed, but a shard has yet to learn that: " + e.getMessage())
                    .withHint("A coordinator finishes it when the shard is back, and so does fanfold migrate.");
        }
        source.update("UPDATE _fanfold.migrations SET unfinished = false WHERE unfinished");
    }

    /** Rolls back what has not been prepared. */
    @Override
    public void close() {
        shards.values().forEach(shard -> {
            shard.session().rollBack();
            shard.session().close();
        });
        reference.session().rollBack();
    }

    private String name(Shard shard) {
        return literal("fanfold-migration " + id + " " + shard.seed());
    }
}
