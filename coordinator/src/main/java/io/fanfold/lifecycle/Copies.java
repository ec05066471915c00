package io.fanfold.lifecycle;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.ApplyWorker;
import io.fanfold.replication.Publication;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.replication.Slot;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Checks and mends the shards' copies of the reference tables. */
public final class Copies {
    private static final Logger LOG = LoggerFactory.getLogger(Copies.class);
    private static final Duration VERIFY_PATIENCE = Duration.ofSeconds(5);

    private Copies() {}

    /** How each shard's copies differ from the source. Writes to reference tables wait meanwhile. */
    public static Map<String, List<TableCopy.Difference>> verify(Cluster cluster) {
        Map<String, List<TableCopy.Difference>> results = new LinkedHashMap<>();
        for (Shard shard : MapRecovery.run(cluster).serving()) {
            Locks.onShard(cluster.reference(), shard, reference -> {
                try (Session copy = cluster.connect(shard)) {
                    reference.transaction(() -> {
                        Publication.holdStill(reference);
                        Slot.flush(cluster.reference());
                        Slot.awaitCaughtUp(reference, () -> List.of(cluster.slotName(shard.seed())), VERIFY_PATIENCE);
                        copy.transaction(() -> results.put(
                                shard.name(), real(TableCopy.compare(reference, copy, Catalog.read(reference)))));
                    });
                }
            });
        }
        return results;
    }

    /** Makes each shard's copies equal to the source, and returns how they differed. */
    public static Map<String, List<TableCopy.Difference>> repair(Cluster cluster) {
        return repair(cluster, Optional.empty(), line -> {});
    }

    /**
     * First gives a reference database that was restored the schema and the rows that it has lost.
     *
     * @param source the shard, or {@code reference}, whose rows count even if others have changes that it lacks
     */
    public static Map<String, List<TableCopy.Difference>> repair(
            Cluster cluster, Optional<String> source, Consumer<String> report) {
        Map<String, List<TableCopy.Difference>> results = new LinkedHashMap<>();
        try (Session reference = Locks.schema(cluster.reference(), report)) {
            List<Shard> shards = MapRecovery.run(cluster).serving();
            for (Shard shard : cluster.askReachable(shards, Session::label).keySet()) {
                try (Session session = cluster.connect(shard)) {
                    MigrationTransaction.recover(reference, session);
                }
            }
            SourceCheck.catchUp(cluster, reference, Map.of(), report);
            List<TableCopy.Difference> lost = real(SourceCheck.restore(cluster, reference, source));
            if (!lost.isEmpty()) {
                results.put("reference", lost);
            }
            for (Shard shard : shards) {
                results.put(
                        shard.name(),
                        real(
                                source.isPresent()
                                        ? cluster.subscription(shard).rebuild()
                                        : rebuild(cluster, shard, reference)));
            }
        }
        return results;
    }

    /**
     * Starts a shard's replication afresh, unless its copies are all that is left of some change. Call with the shard's
     * lock or the schema lock held by {@code reference}.
     */
    static List<TableCopy.Difference> rebuild(Cluster cluster, Shard shard, Session reference) {
        SourceCheck.run(cluster, reference);
        try (Session session = cluster.connect(shard)) {
            if (ReferenceLog.read(session).exceeds(ReferenceLog.read(reference))) {
                throw SourceCheck.markRewound(reference);
            }
        }
        List<TableCopy.Difference> differences =
                real(cluster.subscription(shard).rebuild());
        if (shard.serves()) {
            differences.forEach(difference -> LOG.info("Brought shard {} up to date: {}", shard.name(), difference));
        }
        return differences;
    }

    /** Why applying fails, which PostgreSQL tells only its log. Making the copies equal, and rolling back, meets the same. */
    static FanfoldException diagnose(Cluster cluster, Shard shard, Session reference) {
        List<TableCopy.Difference> differences = new ArrayList<>();
        try (Session copy = cluster.connect(shard)) {
            Catalog catalog = Catalog.read(copy);
            requireApplicable(copy, catalog);
            reference.rehearse(() -> copy.rehearse(() -> {
                copy.execute(ScriptSession.LOCK_BRIEFLY + "; SET LOCAL search_path = ''");
                differences.addAll(real(TableCopy.repair(reference, copy, catalog)));
            }));
        } catch (FanfoldException e) {
            return ErrorCode.CONFLICT
                    .error("Applying a change fails: " + e.getMessage())
                    .withDetails(e.details());
        }
        return ErrorCode.CONFLICT
                .error("Applying a change fails, and the shard's server log says why")
                .withDetails(
                        differences.stream().map(TableCopy.Difference::describe).collect(joining("; ")));
    }

    /** A shard's role may have other rights than the reference database's. */
    static void requireApplicable(Session shard, Catalog catalog) {
        SchemaCheck.refuse(ApplyWorker.violations(shard, catalog));
    }

    static void awaitCaughtUp(Cluster cluster, List<Shard> shards, Session reference, Duration patience) {
        Map<String, String> names =
                shards.stream().collect(Collectors.toMap(shard -> cluster.slotName(shard.seed()), Shard::name));
        List<String> behind = Slot.awaitCaughtUp(reference, names::keySet, patience);
        if (!behind.isEmpty()) {
            throw ErrorCode.UNREACHABLE
                    .error("Replication has not caught up on shard "
                            + behind.stream().map(names::get).collect(joining(", ")))
                    .withHint("See that shard's server log, and fanfold status.");
        }
    }

    private static List<TableCopy.Difference> real(List<TableCopy.Difference> differences) {
        return differences.stream().filter(difference -> !difference.isEmpty()).toList();
    }
}
