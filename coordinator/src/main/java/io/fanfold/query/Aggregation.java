package io.fanfold.query;

import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.plan.AggregatePlan;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Function;

/** Runs an {@link AggregatePlan}. The page's total is the number of groups. */
public final class Aggregation {
    private Aggregation() {}

    public static Page read(
            AggregatePlan plan, List<Node> nodes, long offset, OptionalLong limit, Allowance allowance) {
        try (Lease lease = new Lease(nodes, Lane.REQUEST, allowance)) {
            Sql partial = plan.partial();
            List<Row> partials = lease.each(link -> link.query(partial).get(0)).stream()
                    .flatMap(List::stream)
                    .toList();
            Function<Sql, List<Row>> combine =
                    sql -> lease.on(lease.link(0), link -> link.query(sql)).get(0);
            List<Row> rows = combine.apply(plan.combine(partials, offset, limit));
            // Each row carries the number of groups, so an empty window needs a look at the first.
            List<Row> any = rows.isEmpty() ? combine.apply(plan.combine(partials, 0, OptionalLong.of(1))) : rows;
            return new Page(
                    rows,
                    OptionalLong.of(
                            any.isEmpty() ? 0 : any.get(0).number(plan.outputs().size())),
                    "aggregate");
        }
    }
}
