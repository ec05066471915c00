package io.fanfold.lifecycle;

import io.fanfold.background.Repeater;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.replication.Slot;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.Fence;
import io.fanfold.schema.SystemSchema;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapCopy;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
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
    private volatile long revision;
    /** The schema and the map, by the sum of their numbers, for which the sequences were last found to need nothing. */
    private volatile long strideCheckedAt = -1;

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

    /** @param sound whether its replication and its schema need no upkeep, as far as the shard itself can tell */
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
        if (error == null && topology.view().copies().isStale(shard.seed())) {
            error = "Its copy of the reference tables is out of date, so reads that need it are refused";
        }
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
        Patrol.round(List.of(topology.view().reference()), allowances, this::inspectReference);
        View view = topology.view();
        for (Shard shard : view.map().shards()) {
            if (shard.joining()) {
                start(
                        shard.seed(),
                        () -> ShardJoin.run(
                                cluster,
                                shard.name(),
                                work -> Locks.tryOnShard(cluster.reference(), shard.seed(), work)));
            }
        }
        Patrol.round(view.shards(), allowances, (node, allowance) -> inspect(view, node, allowance));
        dropWastefulSlots(view);
        try (Allowance allowance = allowances.open()) {
            topology.reconcile(allowance);
        }
    }

    private void inspectReference(Node node, Allowance allowance) {
        ShardMap map = topology.view().map();
        node.errand(
                allowance,
                link -> link.use(session -> {
                    fingerprint = SystemSchema.fingerprint(session);
                    revision = Fence.read(session).revision();
                    if (!SystemSchema.isCurrent(session)) {
                        start(node.seed(), cluster::upgradeReference);
                        return false;
                    } else if (!session.test(SourceCheck.IS_CHECKED)) {
                        startLocked(node.seed(), reference -> SourceCheck.run(cluster, reference));
                    } else if (Interleaving.of(session).stride() < map.header().nextSeed()
                            && strideCheckedAt != revision + map.header().version()) {
                        long at = revision + map.header().version();
                        start(node.seed(), () -> {
                            ClusterMigration.widenStride(cluster);
                            strideCheckedAt = at;
                        });
                    } else {
                        failures.remove(node.seed());
                    }
                    ReferenceLog.trim(session);
                    MapCopy.announce(session, map);
                    return true;
                }));
    }

    private void inspect(View view, Node node, Allowance allowance) {
        Shard shard = view.shardOf(node);
        Health seen = node.errand(
                allowance,
                link -> link.use(session -> new Health(
                        SystemSchema.isCurrent(session)
                                && Subscription.isSound(session)
                                && Fence.read(session).revision() == revision
                                && !session.test("SELECT true " + MigrationTransaction.PREPARED),
                        Subscription.applyErrors(session),
                        !SystemSchema.fingerprint(session).equals(fingerprint))));
        health.put(shard.seed(), seen);
        Slot slot = slots.get(cluster.slotName(shard.seed()));
        if (shard.joining()) {
            return;
        } else if (slot == null || slot.lost() || !seen.sound()) {
            startLocked(
                    shard.seed(),
                    reference -> whileListed(shard, current -> ShardUpkeep.run(cluster, current, reference, false)));
        } else if (!view.copies().isStale(shard.seed())) {
            failures.remove(shard.seed());
        } else if (seen.applyErrors() > 0 && !failures.containsKey(shard.seed())) {
            startLocked(shard.seed(), reference -> {
                throw Copies.diagnose(cluster, shard, reference);
            });
        }
        node.errand(
                allowance,
                link -> link.use(session ->
                        SystemSchema.isCurrent(session) ? MapCopy.announce(session, view.map()) : view.map()));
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

    private void startLocked(int seed, Consumer<Session> work) {
        start(seed, () -> Locks.tryOnShard(cluster.reference(), seed, work));
    }

    /** Joins and repairs take long, so each has a thread, which lingers after a failure to space the tries out. */
    private void start(int seed, Runnable work) {
        Thread job = new Thread(
                () -> {
                    try {
                        work.run();
                        failures.remove(seed);
                    } catch (FanfoldException e) {
                        if (!e.describe().equals(failures.put(seed, e.describe()))) {
                            LOG.warn("Upkeep of seed {}: {}", seed, e.describe());
                        }
                        LockSupport.parkNanos(e.kind() == ErrorCode.UNREACHABLE ? INTERVAL.toNanos() / 2 : RETRY_NANOS);
                    } finally {
                        jobs.remove(seed);
                    }
                },
                "fanfold upkeep of seed " + seed);
        job.setDaemon(true);
        if (jobs.putIfAbsent(seed, job) == null) {
            job.start();
        }
    }
}
