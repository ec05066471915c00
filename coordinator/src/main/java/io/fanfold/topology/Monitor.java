package io.fanfold.topology;

import io.fanfold.background.Repeater;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.schema.SystemSchema;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads from every database, twice a second, which shard map it knows and how far its reference tables have got.
 *
 * <p>A former primary that was down when its shard moved has never been fenced. So a view serves only for a short lease
 * after a round, and a coordinator that was frozen or cut off from the store learns of the move before it acts.
 */
public final class Monitor implements AutoCloseable {
    public static final Duration LEASE = Duration.ofSeconds(3);
    private static final Duration INTERVAL = Duration.ofMillis(500);
    private static final Duration PATIENCE = Duration.ofSeconds(1);
    private static final Logger LOG = LoggerFactory.getLogger(Monitor.class);

    private final Supplier<View> views;
    private final Consumer<ShardMap> newer;
    private final Allowances allowances;
    private final Repeater repeater;
    private volatile long roundStartNanos = System.nanoTime() - 2 * LEASE.toNanos();

    Monitor(Supplier<View> views, Consumer<ShardMap> newer, Allowances allowances) {
        this.views = views;
        this.newer = newer;
        this.allowances = allowances;
        repeater = Repeater.start("monitor", INTERVAL, this::round);
    }

    /** Returns once a round that began within the lease before this call is through. */
    void awaitLease(Allowance allowance) {
        for (long since = System.nanoTime() - LEASE.toNanos(); roundStartNanos - since < 0; allowance.check()) {
            repeater.wake();
            LockSupport.parkNanos(2_000_000);
        }
    }

    void wake() {
        repeater.wake();
    }

    @Override
    public void close() {
        repeater.close();
    }

    private void round() {
        long start = System.nanoTime();
        View view = views.get();
        for (Node node : view.databases()) {
            try (Allowance allowance = allowances.open(PATIENCE)) {
                if (node.isReachable()) {
                    node.errand(
                            allowance,
                            link -> link.use(session -> SystemSchema.isCurrent(session) && read(view, node, session)));
                }
            } catch (FanfoldException e) {
                LOG.debug("No word from {}", node.name(), e);
            }
        }
        roundStartNanos = start;
    }

    private boolean read(View view, Node node, Session session) {
        List<Long> both = session.list(ReferenceLog.POSITION + "; " + MapCopy.VERSION, row -> row.getLong(1));
        view.copies().note(node, both.get(0));
        if (both.get(1) > views.get().map().header().version()) {
            newer.accept(MapCopy.read(session));
        }
        return true;
    }
}
