package io.fanfold.placement;

import io.fanfold.background.Repeater;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Node;
import io.fanfold.schema.Table;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Shard;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Spreads new rows and IDs over the shards that take them. */
public final class Placement implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Placement.class);
    private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);
    private static final Duration QUICK_POLL_PATIENCE = Duration.ofMillis(250);
    private static final long QUICK_POLL_GAP_NANOS = 20_000_000;
    /** Rows that were promised but have not shown up count for about this long. */
    private static final double PROMISE_NANOS = 60e9;

    private static final int MOST_PIECES = 200;

    private final Policy policy;
    private final Allowances allowances;
    private final Map<Key, Load> loads = new HashMap<>();
    private final ReentrantLock polling = new ReentrantLock();
    private final Repeater poller;
    private long placedSincePoll;
    private long polledNanos = System.nanoTime() - QUICK_POLL_GAP_NANOS;

    public enum Policy {
        BALANCED,
        RANDOM
    }

    private record Key(String table, int seed) {}

    /** The account's rows are the polled ones, plus those that were promised and have not shown up yet. */
    private static final class Load {
        final Leveller.Account account = new Leveller.Account(0, 0);
        long polled = -1;
        long polledNanos;
    }

    public Placement(Policy policy, Topology topology, Allowances allowances) {
        this.policy = policy;
        this.allowances = allowances;
        poller = Repeater.start("table sizes", POLL_INTERVAL, () -> {
            Patrol.round(topology.view().shards(), allowances, (node, allowance) -> {
                allowance.lift();
                node.errand(allowance, link -> link.use(TableSizes::correct));
            });
            poll(topology.view());
        });
    }

    /** One shard for {@code count} rows. Shards in {@code avoided} have just failed. */
    public Node choose(View view, Table table, int count, Set<Node> avoided) {
        return split(view, table, count, 1, avoided).keySet().iterator().next();
    }

    /** How many of {@code count} IDs each shard gets. */
    public Map<Node, Integer> spread(View view, Table table, int count, Set<Node> avoided) {
        return split(view, table, count, Math.min(count, MOST_PIECES), avoided);
    }

    /** Takes back rows that {@link #choose} placed and that were not written. */
    public synchronized void retract(Table table, Node node, int count) {
        Load load = load(table, node);
        load.account.rows = Math.max(load.account.rows - count, (double) load.polled);
    }

    /** Whether new root rows may go to this shard. */
    public static boolean takesRows(View view, Node node) {
        Shard shard = view.shardOf(node);
        return shard.writable() && shard.priority() > 0 && node.isReachable();
    }

    public synchronized long rows(Table table, Node node) {
        return Math.max(load(table, node).polled, 0);
    }

    /** Each shard's part of the next tenth by which a root table grows. */
    public synchronized Map<Node, Double> shares(View view, Table table) {
        List<Node> takers = takers(view, Set.of());
        int[] priorities = priorities(view, takers);
        List<Leveller.Account> accounts = takers.stream()
                .map(node -> new Leveller.Account(load(table, node).account.rows, 0))
                .toList();
        int steps = 400;
        int step = (int) Math.min(
                1 + accounts.stream().mapToDouble(account -> account.rows).sum() / 10 / steps, 1e9);
        Map<Node, Double> shares = new HashMap<>();
        for (int i = 0; i < steps && policy == Policy.BALANCED && !takers.isEmpty(); i++) {
            shares.merge(takers.get(Leveller.place(accounts, priorities, step)), 1.0, Double::sum);
        }
        for (int i = 0; i < takers.size() && policy == Policy.RANDOM; i++) {
            shares.put(
                    takers.get(i),
                    Math.rint((double) steps
                            * priorities[i]
                            / Arrays.stream(priorities).sum()));
        }
        shares.replaceAll((node, count) -> count / steps);
        return shares;
    }

    /** Reads the sizes now. Shards that do not answer quickly keep their last figures. */
    public void poll(View view) {
        if (!polling.tryLock()) {
            return;
        }
        try (Allowance allowance = allowances.open(QUICK_POLL_PATIENCE);
                Lease lease = new Lease(view.reachableShards(), Lane.ERRAND, allowance)) {
            lease.each(link -> {
                note(link.node(), link.use(TableSizes::read));
                return true;
            });
        } catch (FanfoldException e) {
            LOG.debug("Some table sizes stay as they were", e);
        } finally {
            synchronized (this) {
                placedSincePoll = 0;
                polledNanos = System.nanoTime();
            }
            polling.unlock();
        }
    }

    @Override
    public void close() {
        poller.close();
    }

    private Map<Node, Integer> split(View view, Table table, int count, int pieces, Set<Node> avoided) {
        List<Node> takers = takers(view, avoided);
        if (takers.isEmpty()) {
            throw view.reachableShards().isEmpty()
                    ? view.noShard()
                    : ErrorCode.NO_SHARD
                            .error("No shard takes new rows")
                            .withHint("Each is unreachable, read-only or has priority 0. See GET /admin/v1/shards.");
        }
        if (policy == Policy.BALANCED && isPollDue(table, takers)) {
            poll(view);
        }
        int[] priorities = priorities(view, takers);
        Map<Node, Integer> counts = new TreeMap<>(Comparator.comparingInt(Node::seed));
        synchronized (this) {
            List<Leveller.Account> accounts =
                    takers.stream().map(node -> load(table, node).account).toList();
            for (int piece = 0; piece < pieces; piece++) {
                int size = (count + piece) / pieces;
                int chosen = policy == Policy.BALANCED
                        ? Leveller.place(accounts, priorities, size)
                        : Leveller.draw(priorities, ThreadLocalRandom.current());
                counts.merge(takers.get(chosen), size, Integer::sum);
            }
            placedSincePoll += count;
        }
        return counts;
    }

    /** Other coordinators write too, so after each thousandth of the table the figures are too old to level by. */
    private synchronized boolean isPollDue(Table table, List<Node> takers) {
        double total = 0;
        boolean unknown = false;
        for (Node node : takers) {
            Load load = load(table, node);
            total += load.account.rows;
            unknown |= load.polled < 0;
        }
        return (unknown || placedSincePoll >= Math.max(64, total / 1000))
                && System.nanoTime() - polledNanos >= QUICK_POLL_GAP_NANOS;
    }

    private synchronized void note(Node node, Map<String, Long> sizes) {
        long now = System.nanoTime();
        sizes.forEach((table, rows) -> {
            Load load = loads.computeIfAbsent(new Key(table, node.seed()), key -> new Load());
            double promised = load.account.rows - Math.max(load.polled, rows);
            load.account.rows =
                    rows + Math.max(promised, 0) * Math.exp(-Math.abs(now - load.polledNanos) / PROMISE_NANOS);
            load.polled = rows;
            load.polledNanos = now;
        });
    }

    private Load load(Table table, Node node) {
        return loads.computeIfAbsent(new Key(table.name(), node.seed()), key -> new Load());
    }

    private static List<Node> takers(View view, Set<Node> avoided) {
        return view.nodes().values().stream()
                .filter(node -> takesRows(view, node) && !avoided.contains(node))
                .toList();
    }

    private static int[] priorities(View view, List<Node> nodes) {
        return nodes.stream().mapToInt(node -> view.shardOf(node).priority()).toArray();
    }
}
