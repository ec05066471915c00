package io.fanfold.write;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Link;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.merge.Merge;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.replication.KeyRelease;
import io.fanfold.replication.Slot;
import io.fanfold.schema.Fence;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import io.fanfold.topology.View;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * The open transactions of one write. It visits the databases one at a time and in the order of their seeds, so two
 * writes cannot deadlock across databases, where no server could notice.
 */
final class WriteTransaction implements AutoCloseable {
    private static final Duration CATCH_UP_PATIENCE = Duration.ofSeconds(5);

    /**
     * The driver may end an implicit transaction between any two statements, so only BEGIN keeps the fence's lock. The
     * lock has a statement to itself, because the fence is judged when a statement is planned. Placement goes by the
     * statistics' row counts, which would otherwise lag by up to ten seconds.
     */
    private static final String OPENING = "BEGIN; SELECT " + Fence.HOLD + ", pg_stat_force_next_flush(); ";

    private static final Sql HAS_WRITTEN = new Sql("SELECT WHERE pg_current_xact_id_if_assigned() IS NOT NULL");

    private final Cluster cluster;
    private final View view;
    private final ReadPlan plan;
    private final boolean returning;
    private final Lease lease;
    private final Set<Link> writers = new LinkedHashSet<>();
    private final List<List<Row>> results = new ArrayList<>();
    private final SortedMap<Integer, Row> byPosition = new TreeMap<>();
    private long count;

    WriteTransaction(Cluster cluster, View view, ReadPlan plan, boolean returning, Allowance allowance) {
        this.cluster = cluster;
        this.view = view;
        this.plan = plan;
        this.returning = returning;
        lease = new Lease(List.of(), Lane.REQUEST, allowance);
    }

    Lease lease() {
        return lease;
    }

    /** The links that have changed something. */
    List<Link> writers() {
        return List.copyOf(writers);
    }

    /** @param sorted whether to return the rows in the plan's order rather than the request's */
    Written run(List<Step> steps, boolean sorted) {
        for (Step step : steps) {
            run(step, sorted, false);
        }
        findTriggeredWrites();
        if (!plan.source().table().sharded() && !writers.isEmpty()) {
            releaseKeys();
        }
        List<Row> rows;
        if (sorted) {
            rows = Merge.by(
                            plan,
                            lease.allowance(),
                            sql -> lease.link(0).query(sql).get(0))
                    .window(results, 0, Integer.MAX_VALUE);
        } else {
            // Where an upsert has skipped rows, the others' positions are unknown.
            rows = byPosition.size() == count
                    ? List.copyOf(byPosition.values())
                    : results.stream().flatMap(List::stream).toList();
        }
        return new Written(count, plan.outputs(), rows);
    }

    /** Runs and commits a write's only step in one call. Nothing is left for {@link Commit} to do. */
    Written runAlone(Step step) {
        refuseClosedShard(step.node());
        run(step, false, true);
        return new Written(count, plan.outputs(), results.isEmpty() ? List.of() : results.get(0));
    }

    /** After the commit of a write to a reference table: waits for the reachable shards, and names those still behind. */
    List<String> awaitCopies() {
        return awaitCopies(view::reachableShards);
    }

    @Override
    public void close() {
        lease.close();
    }

    private void run(Step step, boolean sorted, boolean alone) {
        if (plan.source().readsReference()) {
            view.copies().require(step.node());
        }
        List<Link> links = lease.links();
        boolean opening = links.isEmpty() || !links.get(links.size() - 1).node().equals(step.node());
        Link link = opening ? lease.extend(step.node(), Lane.REQUEST) : links.get(links.size() - 1);
        Sql sql = new Sql(opening ? begin() : "")
                .add(step.check())
                .add("WITH " + ReadPlan.ALIAS + " AS (")
                .add(step.change());
        String fenced = " FROM " + ReadPlan.ALIAS + " WHERE " + view.fence().condition();
        if (returning) {
            sql.add(" RETURNING " + ReadPlan.ALIAS + ".*) ")
                    .add(plan.selectList())
                    .add(fenced)
                    .add(sorted ? plan.orderBy() : new Sql());
        } else {
            sql.add(" RETURNING 1) SELECT count(*)" + fenced);
        }
        if (alone) {
            sql.add("; COMMIT");
        }
        List<List<Row>> all;
        try {
            all = lease.on(link, own -> own.query(sql));
        } catch (FanfoldException e) {
            if (e.code().equals("23503")) {
                // The row that it misses may only be missing from this copy.
                view.copies().require(step.node());
            }
            throw alone && Commit.leavesOutcomeOpen(e) ? Commit.unknown(e) : e;
        }
        List<Row> rows = all.get(all.size() - 1);
        long changed = returning ? rows.size() : rows.get(0).number(0);
        if (changed > 0) {
            addWriter(link);
        }
        count += changed;
        if (returning) {
            results.add(rows);
            for (int i = 0; changed == step.positions().size() && i < changed; i++) {
                byPosition.put(step.positions().get(i), rows.get(i));
            }
        }
    }

    /** A statement that counts no row may have written all the same: a trigger can mark a row in place of deleting it. */
    private void findTriggeredWrites() {
        List<Link> quiet =
                lease.links().stream().filter(link -> !writers.contains(link)).toList();
        List<Boolean> written =
                lease.each(quiet, link -> !link.query(HAS_WRITTEN).get(0).isEmpty());
        for (int i = 0; i < quiet.size(); i++) {
            if (written.get(i)) {
                addWriter(quiet.get(i));
            }
        }
    }

    private void addWriter(Link link) {
        refuseClosedShard(link.node());
        writers.add(link);
    }

    private String begin() {
        return plan.source().table().sharded() ? OPENING : OPENING + KeyRelease.COLLECT + "; ";
    }

    private void refuseClosedShard(Node node) {
        Shard shard = node.equals(view.reference()) ? null : view.shardOf(node);
        if (shard != null && shard.readOnly()) {
            throw ErrorCode.READ_ONLY.error("Shard " + shard.name() + " is read-only");
        } else if (shard != null && !shard.writable()) {
            throw ErrorCode.STALE_VIEW.error(
                    "Shard " + shard.name() + " is joining or leaving, and takes no writes now");
        }
    }

    private void releaseKeys() {
        KeyRelease release = lease.link(0).use(KeyRelease::collected);
        if (release.changes().isEmpty()) {
            return;
        }
        for (Node shard : view.shards()) {
            lease.on(
                    lease.extend(shard, Lane.REQUEST),
                    link -> link.query(new Sql(OPENING + "SELECT FROM _fanfold.node WHERE "
                            + view.fence().condition())));
        }
        List<String> behind = awaitCopies(view::shards);
        if (!behind.isEmpty()) {
            throw ErrorCode.UNREACHABLE.error(
                    "A key cannot be removed while replication is behind on shard " + String.join(", ", behind));
        }
        for (Link link : lease.links().subList(1, lease.links().size())) {
            link.use(session -> {
                release.applyTo(session, view.catalog());
                return writers.add(link);
            });
        }
    }

    private List<String> awaitCopies(Supplier<List<Node>> shards) {
        List<String> behind = lease.link(0)
                .use(reference -> Slot.awaitCaughtUp(
                        reference,
                        () -> shards.get().stream()
                                .map(node -> cluster.slotName(node.seed()))
                                .toList(),
                        CATCH_UP_PATIENCE));
        return view.shards().stream()
                .filter(node -> behind.contains(cluster.slotName(node.seed())))
                .map(Node::name)
                .toList();
    }
}
