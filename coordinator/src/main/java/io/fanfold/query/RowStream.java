package io.fanfold.query;

import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.CopyRows;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.merge.BatchedMerge;
import io.fanfold.query.merge.KeyOrder;
import io.fanfold.query.merge.Merge;
import io.fanfold.query.merge.Tournament;
import io.fanfold.query.plan.ReadPlan;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;

/** A window of a plan's rows of any length, in order and in bounded memory. Each database is read in one snapshot. */
public final class RowStream implements Iterator<Row>, AutoCloseable {
    private final Lease lease;
    private final Iterator<Row> rows;
    private final OptionalLong total;
    private long left;

    public RowStream(
            ReadPlan plan,
            List<Node> nodes,
            Count count,
            Lane lane,
            Allowance allowance,
            long offset,
            OptionalLong limit) {
        lease = new Lease(nodes, lane, allowance);
        left = limit.orElse(Long.MAX_VALUE);
        try {
            Sql opening = new Sql(PageReader.SNAPSHOT).add(count.statement(plan.source()));
            total = count.total(lease.each(link -> link.queryOnce(opening)));
            Sql select = plan.select(limit.isPresent() ? OptionalLong.of(offset + limit.getAsLong()) : limit);
            List<CopyRows> sources = lease.each(link -> link.stream(select, plan.width()));
            rows = KeyOrder.of(plan)
                    .<Iterator<Row>>map(order -> new Tournament(sources, order))
                    .orElseGet(() -> new BatchedMerge(
                            sources,
                            allowance,
                            Merge.by(
                                    plan,
                                    allowance,
                                    sql -> nodes.get(0)
                                            .errand(allowance, link -> link.query(sql))
                                            .get(0))));
            for (long skipped = 0; skipped < offset && rows.hasNext(); skipped++) {
                rows.next();
            }
        } catch (RuntimeException e) {
            lease.close();
            throw e;
        }
    }

    public OptionalLong total() {
        return total;
    }

    @Override
    public boolean hasNext() {
        return left > 0 && rows.hasNext();
    }

    @Override
    public Row next() {
        left--;
        return rows.next();
    }

    @Override
    public void close() {
        lease.close();
    }
}
