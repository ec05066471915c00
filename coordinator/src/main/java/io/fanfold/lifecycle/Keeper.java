package io.fanfold.lifecycle;

import io.fanfold.background.Repeater;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.replication.Slot;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.SystemSchema;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Shard;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does in the background what keeps a cluster whole: finishes joins, fences shards, bounds the WAL that slots retain,
 * and heals replication. Every coordinator runs one, and locks keep them from getting in each other's way.
 */
public final class Keeper implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Keeper.class);
    private static final Duration INTERVAL = Duration.ofSeconds(1);
    private static final long RETRY_NANOS = 3_000_000_000L;

    private final Cluster cluster;
    private final Topology topology;
    private final Allowances allowances;
    private final long mostRetainedBytes;
    private final Map<Integer, Health> health = new ConcurrentHashMap<>();
    private final Map<Integer, String> failures = new ConcurrentHashMap<>();
    private final Map<Integer, Thread> jobs = new ConcurrentHashMap<>();
    private final Repeater repeater;
    private volatile String fingerprint = "";
    private volatile Map<String, Slot> slots = Map.of();

    /**
     * A shard's replication, as last seen.
     *
     * @param state {@code streaming}, {@code stopped}, {@code lost} or {@code unknown}
     */
    public record Replication(
            String state,
            @Nullable Long lagBytes,
            @Nullable Long retainedWalBytes,
            long applyErrors,
            @Nullable String error) {}

    private record Health(boolean sound, long applyErrors, boolean drifted) {}

    public Keeper(Cluster cluster, Topology topology, Allowances allowances, long mostRetainedBytes) {
        this.cluster = cluster;
        this.topology = topology;
        this.allowances = allowances;
        this.mostRetainedBytes = mostRetainedBytes;
        repeater = Repeater.start("keeper", INTERVAL, this::round);
        topology.onJoining(repeater::wake);
    }

    public Replication replication(Shard shard) {
        Slot slot = slots.get(cluster.slotName(shard.seed()));
        Health seen = health.get(shard.seed());
        long errors = seen == null ? 0 : seen.applyErrors();
        String error = failures.get(shard.seed());
        if (slot == null || !topology.view().reference().isReachable()) {
            return new Replication(
                    shard.serves() && seen != null && slot == null ? "lost" : "unknown", null, null, errors, error);
        }
        return new Replication(
                slot.lost() ? "lost" : slot.active() ? "streaming" : "stopped",
                slot.lagBytes(),
                slot.retainedBytes(),
                errors,
                error);
    }

    /** Whether the shard was last seen with another schema than the reference database's. */
    public boolean hasDrifted(Shard shard) {
        Health seen = health.get(shard.seed());
        return seen != null && seen.drifted();
    }

    /** Reads the slots now. */
    public void pollSlots() {
        Patrol.round(
                List.of(topology.view().reference()),
                allowances,
                (node, allowance) -> slots = node.errand(allowance, link -> link.use(Slot::readAll)));
    }

    @Override
    public void close() {
        repeater.close();
        jobs.values().forEach(Thread::interrupt);
    }

    private void round() {
        if (!topology.view().reference().isReachable() || topology.eviction().isPresent()) {
            return;
        }

        pollSlots();
        View view = topology.view();
        for (Shard shard : view.map().shards()) {
            if (shard.joining()) {
                start(shard, reference -> ShardJoin.run(cluster, shard.name(), reference));
            }
        }
        dropWastefulSlots(view);
        Patrol.round(
                List.of(view.reference()),
                allowances,
                (node, allowance) -> fingerprint = node.errand(allowance, link -> link.use(SystemSchema::fingerprint)));
        Patrol.round(view.shards(), allowances, (node, allowance) -> inspect(view, node, allowance));
    }

    private void inspect(View view, Node node, Allowance allowance) {
        Shard shard = view.shardOf(node);
        Health seen = node.errand(
                allowance,
                link -> link.use(session -> new Health(
                        Subscription.isSound(session),
                        Subscription.applyErrors(session),
                        !SystemSchema.fingerprint(session).equals(fingerprint))));
        health.put(shard.seed(), seen);
        Slot slot = slots.get(cluster.slotName(shard.seed()));
        if (shard.phase() == Shard.Phase.ACTIVE && (slot == null || slot.lost() || !seen.sound())) {
            start(shard, reference -> whileListed(shard, current -> Copies.healIfNeeded(cluster, current, reference)));
        } else if (shard.phase() == Shard.Phase.ACTIVE) {
            failures.remove(shard.seed());
        }
        node.errand(
                allowance,
                link -> link.use(session -> Epochs.raise(session, view.fence().epoch())));
    }

    /** A slot whose shard is gone, or far behind, would fill the reference database's disk. A shard can do without it. */
    private void dropWastefulSlots(View view) {
        for (int seed = 0; seed < view.map().header().nextSeed(); seed++) {
            Slot slot = slots.get(cluster.slotName(seed));
            int own = seed;
            boolean removed = view.map().shards().stream().noneMatch(shard -> shard.seed() == own);
            if (slot != null && (removed || (!slot.lost() && slot.retainedBytes() > mostRetainedBytes))) {
                LOG.warn(
                        "Dropping the replication slot of seed {}, which retains {} MB",
                        seed,
                        slot.retainedBytes() >> 20);
                try (Session reference = cluster.reference().connect(Duration.ofSeconds(10))) {
                    Slot.drop(reference, slot.name());
                }
            }
        }
    }

    private void whileListed(Shard shard, Consumer<Shard> work) {
        cluster.map()
                .find(shard.name())
                .filter(current -> current.seed() == shard.seed())
                .ifPresent(work);
    }

    /** Joins and repairs take long, so each has a thread, which lingers after a failure to space the tries out. */
    private void start(Shard shard, Consumer<Session> work) {
        Thread job = new Thread(
                () -> {
                    try {
                        Locks.tryOnShard(cluster.reference(), shard, work);
                        failures.remove(shard.seed());
                    } catch (FanfoldException e) {
                        if (!e.describe().equals(failures.put(shard.seed(), e.describe()))) {
                            LOG.warn("Shard {}: {}", shard.name(), e.describe());
                        }
                        LockSupport.parkNanos(RETRY_NANOS);
                    } finally {
                        jobs.remove(shard.seed());
                    }
                },
                "fanfold upkeep of " + shard.name());
        job.setDaemon(true);
        if (jobs.putIfAbsent(shard.seed(), job) == null) {
            job.start();
        }
    }
}
