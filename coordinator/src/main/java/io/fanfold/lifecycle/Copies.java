package io.fanfold.lifecycle;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.replication.Publication;
import io.fanfold.replication.Slot;
import io.fanfold.replication.Subscription;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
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
        return onEachShard(cluster, (shard, reference) -> {
            List<TableCopy.Difference> differences = new ArrayList<>();
            Catalog catalog = Catalog.read(reference);
            try (Session copy = cluster.connect(shard)) {
                reference.transaction(() -> {
                    Publication.holdStill(reference);
                    Slot.awaitCaughtUp(reference, () -> List.of(cluster.slotName(shard.seed())), VERIFY_PATIENCE);
                    copy.transaction(() -> differences.addAll(TableCopy.compare(reference, copy, catalog)));
                });
            }
            return differences;
        });
    }

    /** Makes each shard's copies equal to the source, and returns how they differed. */
    public static Map<String, List<TableCopy.Difference>> repair(Cluster cluster) {
        return onEachShard(
                cluster, (shard, reference) -> cluster.subscription(shard).rebuild(Catalog.read(reference)));
    }

    /** Call with the shard's lock or the schema lock held by {@code reference}. */
    static void healIfNeeded(Cluster cluster, Shard shard, Session reference) {
        Slot slot = Slot.readAll(reference).get(cluster.slotName(shard.seed()));
        try (Session session = cluster.connect(shard)) {
            if (slot != null && !slot.lost() && Subscription.isSound(session)) {
                return;
            }
            if (Fence.read(session).revision() != Fence.read(reference).revision()) {
                throw ErrorCode.CONFLICT
                        .error("Shard " + shard.name() + " has another schema than the reference database")
                        .withHint("Run fanfold migrate.");
            }
        }
        cluster.subscription(shard).rebuild(Catalog.read(reference)).stream()
                .filter(difference -> !difference.isEmpty())
                .forEach(difference -> LOG.info("Brought shard {} up to date: {}", shard.name(), difference));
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

    private static Map<String, List<TableCopy.Difference>> onEachShard(
            Cluster cluster, BiFunction<Shard, Session, List<TableCopy.Difference>> work) {
        Map<String, List<TableCopy.Difference>> results = new LinkedHashMap<>();
        for (Shard shard : cluster.map().serving()) {
            Locks.onShard(
                    cluster.reference(),
                    shard,
                    reference -> results.put(
                            shard.name(),
                            work.apply(shard, reference).stream()
                                    .filter(difference -> !difference.isEmpty())
                                    .toList()));
        }
        return results;
    }
}
