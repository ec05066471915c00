package io.fanfold.topology;

import io.fanfold.background.Repeater;
import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.locality.LocalityRules;
import io.fanfold.metadata.ChangeFeed;
import io.fanfold.metadata.FeedSubscriber;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SystemSchema;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Keeps a coordinator's {@link View} current: by the change feed, and at once when a fence shows that it is stale. */
public final class Topology implements AutoCloseable {
    /** A migration commits on the shards a moment before it does on the reference database. */
    private static final Duration STALE_PATIENCE = Duration.ofSeconds(3);

    private final Cluster cluster;
    private final int poolSize;
    private final Allowances allowances;
    private final Node reference;
    private final FeedSubscriber subscriber;
    private final Repeater catalogReader;
    private final Repeater follower;
    private final Monitor monitor;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private final ReentrantLock refreshing = new ReentrantLock();
    private volatile View view;
    private volatile @Nullable FanfoldException evicted;

    private record Schema(Catalog catalog, long revision, Set<String> copyReaders) {
        static Schema read(Session session) {
            session.execute("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
            Catalog catalog = Catalog.read(session);
            Schema schema = new Schema(
                    catalog,
                    Fence.read(session).revision(),
                    new LocalityRules(session, catalog, Layout.stored(session)).copyReaders());
            session.execute("COMMIT");
            return schema;
        }
    }

    public Topology(Cluster cluster, int poolSize, Allowances allowances) {
        this.cluster = cluster;
        this.poolSize = poolSize;
        this.allowances = allowances;
        ShardMapLayer.Snapshot start = cluster.store().run(ShardMapLayer::snapshot);
        Schema schema;
        try (Session session = cluster.reference().connect()) {
            schema = Schema.read(session);
        }
        reference = new Node(
                "reference",
                cluster.identity(SystemSchema.REFERENCE_SEED),
                cluster.reference(),
                poolSize,
                allowances.timeout(),
                this::awaitLease);
        view = new View(
                ShardMap.EMPTY,
                schema.catalog(),
                new Fence(0, schema.revision()),
                reference,
                new TreeMap<>(),
                new CopyLag());
        view.copies().noteReaders(schema.copyReaders());
        accept(start.map());
        subscriber = new FeedSubscriber(cluster.store(), start.position());
        // The feed wakes this after each migration. The interval covers one that was killed before it could say so.
        catalogReader = Repeater.start("catalog", Duration.ofSeconds(2), () -> {
            if (reference.isReachable()) {
                reloadCatalog();
            }
        });

        follower = Repeater.start("change feed", Duration.ofMillis(200), this::follow);
        monitor = new Monitor(this::view, this::accept, allowances);
    }

    public View view() {
        return view;
    }

    /** Why this coordinator can no longer follow the cluster, if so: its metadata store has been replaced. */
    public Optional<FanfoldException> eviction() {
        return Optional.ofNullable(evicted);
    }

    /** The listener runs after each change of the map while a shard is joining, and must be quick. */
    public void onJoining(Runnable listener) {
        listeners.add(listener);
    }

    /** Runs {@code work} against the current view, and again against a newer one for as long as a fence refuses it. */
    public <T> T attempt(Allowance allowance, Function<View, T> work) {
        long giveUpNanos = 0;
        for (int attempt = 0; ; attempt++) {
            monitor.awaitLease(allowance);
            View used = view;
            try {
                return work.apply(used);
            } catch (FanfoldException e) {
                // With no shard there is no fence, so only the store can tell whether one has joined.
                boolean unfenced = e.kind() == ErrorCode.NO_SHARD && attempt == 0;
                if (e.kind() != ErrorCode.STALE_VIEW && !unfenced) {
                    throw e;
                } else if (attempt == 0) {
                    giveUpNanos = System.nanoTime() + STALE_PATIENCE.toNanos();
                } else if (System.nanoTime() - giveUpNanos > 0) {
                    throw e;
                }
                monitor.wake();
                LockSupport.parkNanos(Math.min(attempt * 5, 100) * 1_000_000L);
                allowance.check();
                refresh(used);
            }
        }
    }

    /** Makes sure that the store has no older map than the databases do, and that the view has the store's. */
    public void reconcile(Allowance allowance) {
        monitor.awaitLease(allowance);
        accept(cluster.restore(view.map()));
    }

    /** Takes a map that the caller has read or written, unless the view is newer. */
    public void accept(ShardMap map) {
        List<Node> retired;
        synchronized (this) {
            View old = view;
            if (map.header().version() <= old.map().header().version()) {
                return;
            }
            SortedMap<Integer, Node> nodes = new TreeMap<>();
            for (Shard shard : map.serving()) {
                Node known = old.nodes().get(shard.seed());
                Database database = cluster.database(shard);
                nodes.put(
                        shard.seed(),
                        known != null && known.database().url().equals(database.url())
                                ? known
                                : new Node(
                                        shard.name(),
                                        cluster.identity(shard.seed()),
                                        database,
                                        poolSize,
                                        allowances.timeout(),
                                        this::awaitLease));
            }
            view = new View(
                    map,
                    old.catalog(),
                    new Fence(map.header().epoch(), old.fence().revision()),
                    reference,
                    nodes,
                    old.copies());
            retired = old.shards().stream()
                    .filter(node -> !nodes.containsValue(node))
                    .toList();
        }
        retired.forEach(Node::retire);
        if (map.shards().stream().anyMatch(Shard::joining)) {
            listeners.forEach(Runnable::run);
        }
    }

    /** Reads the catalog again if a migration has changed it, and says whether one had. */
    private boolean reloadCatalog() {
        try (Allowance allowance = allowances.open(Duration.ofSeconds(10))) {
            if (reference.errand(allowance, link -> link.use(Fence::read)).revision()
                    == view.fence().revision()) {
                return false;
            }
            Schema schema = reference.errand(allowance, link -> link.use(Schema::read));
            synchronized (this) {
                View old = view;
                if (schema.revision() > old.fence().revision()) {
                    old.copies().noteReaders(schema.copyReaders());
                    view = new View(
                            old.map(),
                            schema.catalog(),
                            new Fence(old.fence().epoch(), schema.revision()),
                            reference,
                            old.nodes(),
                            old.copies());
                }
            }
            return true;
        }
    }

    @Override
    public void close() {
        monitor.close();
        follower.close();
        catalogReader.close();
        subscriber.close();
        view.shards().forEach(Node::close);
        reference.close();
    }

    private void awaitLease(Allowance allowance) {
        monitor.awaitLease(allowance);
    }

    private void refresh(View stale) {
        // Those who come meanwhile try again shortly, and so do not queue up behind a store that is down.
        if (!refreshing.tryLock()) {
            return;
        }
        try {
            if (view.fence().equals(stale.fence()) && !(reference.isReachable() && reloadCatalog())) {
                accept(cluster.map());
            }
        } finally {
            refreshing.unlock();
        }
    }

    private void follow() {
        try {
            while (!Thread.currentThread().isInterrupted()) {
                for (ChangeFeed.Entry entry : subscriber.next(Duration.ofMinutes(1))) {
                    MapChange change = MapChange.of(entry);
                    if (change.header().version() > view.map().header().version()) {
                        // Not the change alone: after a restore of the store, the feed has gaps.
                        accept(cluster.map());
                    }
                    if (change.type() == MapChange.Type.SCHEMA_MIGRATED) {
                        catalogReader.wake();
                    }
                }
                evicted = null;
            }
        } catch (FanfoldException e) {
            if (e.kind() != ErrorCode.OUT_OF_SYNC) {
                evicted = e.kind() == ErrorCode.STORE_MOVED ? e : null;
                throw e;
            }
            ShardMapLayer.Snapshot fresh = cluster.store().run(ShardMapLayer::snapshot);
            accept(fresh.map());
            subscriber.seek(fresh.position());
        }
    }
}
