package io.fanfold.query.merge;

import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.plan.ReadPlan;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;

/** Merges runs of rows that are each in the plan's order. */
@FunctionalInterface
public interface Merge {
    Iterator<Row> of(List<List<Row>> runs);

    /** @param database runs a statement on any database, for keys that only PostgreSQL can compare */
    static Merge by(ReadPlan plan, Allowance allowance, Function<Sql, List<Row>> database) {
        return KeyOrder.of(plan).map(Merge::by).orElseGet(() -> new RankedMerge(plan, allowance, database));
    }

    static Merge by(Comparator<Row> order) {
        return runs -> new Tournament(runs.stream().map(List::iterator).toList(), order);
    }

    /** The first {@code limit} rows after {@code offset}. */
    default List<Row> window(List<List<Row>> runs, long offset, int limit) {
        List<Row> rows = new ArrayList<>();
        Iterator<Row> merged = of(runs);
        for (long seen = 0; rows.size() < limit && merged.hasNext(); seen++) {
            Row row = merged.next();
            if (seen >= offset) {
                rows.add(row);
            }
        }
        return rows;
    }
}
