package io.fanfold.ids;

import io.fanfold.background.Repeater;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.placement.Placement;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Table;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Gives out IDs from stock, and restocks in the background so that a request seldom waits for a shard. */
public final class IdSupply implements AutoCloseable {
    public static final int LARGEST_BATCH = 100_000;

    private final Topology topology;
    private final Placement placement;
    private final Allowances allowances;
    private final Counters counters;
    private final Map<Key, Stock> stocks = new ConcurrentHashMap<>();
    private final Repeater armer;
    private final Repeater restocker;
    private final Repeater markKeeper;

    /** A migration may give a name to another table, so stock does not outlive a revision. */
    private record Key(String table, int seed, long revision) {}

    public IdSupply(MetadataStore store, Topology topology, Placement placement, Allowances allowances) {
        this.topology = topology;
        this.placement = placement;
        this.allowances = allowances;
        counters = new Counters(store);
        armer = Repeater.start(
                "ID counters",
                Duration.ofMillis(500),
                () -> Patrol.round(topology.view().shards(), allowances, counters::arm));
        restocker = Repeater.start("ID stock", Duration.ofSeconds(10), this::restock);
        markKeeper = Repeater.start(
                "ID marks",
                Duration.ofSeconds(2),
                () -> Patrol.round(topology.view().shards(), allowances, counters::restoreMark));
        topology.onJoining(armer::wake);
    }

    /** A batch for a root table, spread by weight or all from one shard. */
    public long[] batch(View view, Table table, int count, boolean sameShard, Allowance allowance) {
        Set<Node> failed = new HashSet<>();
        long[] ids = new long[count];
        for (int filled = 0; filled < count; ) {
            Map<Node, Integer> parts = sameShard
                    ? Map.of(placement.choose(view, table, count, failed), count)
                    : placement.spread(view, table, count - filled, failed);
            for (Map.Entry<Node, Integer> part : parts.entrySet()) {
                try {
                    fill(view, table, part.getKey(), ids, filled, filled + part.getValue(), allowance);
                    filled += part.getValue();
                } catch (FanfoldException e) {
                    if (e.kind() != ErrorCode.UNREACHABLE) {
                        throw e;
                    }
                    failed.add(part.getKey());
                }
            }
        }
        return ids;
    }

    /** IDs of one shard. */
    public long[] take(View view, Table table, Node node, int count, Allowance allowance) {
        long[] ids = new long[count];
        fill(view, table, node, ids, 0, count, allowance);
        return ids;
    }

    /** Whether the ID is reserved here and has not been handed out. */
    public boolean isInStock(View view, Table table, long id) {
        Stock stock =
                stocks.get(new Key(table.name(), Ids.seedOf(id), view.fence().revision()));
        return stock != null && stock.holds(id);
    }

    /** Gives up the rest of the current block, after one of its IDs turned out to be in use. */
    public void skipBlock(View view, Table table, Node node) {
        stock(view, table, node).skipBlock();
    }

    @Override
    public void close() {
        armer.close();
        restocker.close();
        markKeeper.close();
    }

    private void fill(View view, Table table, Node node, long[] ids, int from, int to, Allowance allowance) {
        Stock stock = stock(view, table, node);
        for (int next = stock.take(ids, from, to); next < to; next = stock.take(ids, next, to)) {
            stock.add(counters.reserve(node, table, blocksFor(to - next), allowance));
        }
        if (stock.size() < stock.wanted() / 2) {
            restocker.wake();
        }
    }

    private void restock() {
        View view = topology.view();
        stocks.keySet()
                .removeIf(key -> key.revision() < view.fence().revision()
                        || !view.nodes().containsKey(key.seed()));
        Patrol.round(
                view.shards(),
                allowances,
                (node, allowance) -> stocks.forEach((key, stock) -> {
                    int missing = stock.wanted() - stock.size();
                    if (key.seed() == node.seed()
                            && key.revision() == view.fence().revision()
                            && missing > stock.wanted() / 4) {
                        stock.add(counters.reserve(
                                node, view.catalog().table(key.table()), blocksFor(missing), allowance));
                    }
                }));
    }

    private Stock stock(View view, Table table, Node node) {
        return stocks.computeIfAbsent(
                new Key(table.name(), node.seed(), view.fence().revision()), key -> new Stock());
    }

    private static int blocksFor(int ids) {
        return (ids + Seeds.BLOCK - 1) / Seeds.BLOCK;
    }
}
