package io.fanfold.query.merge;

import static java.util.Objects.requireNonNull;

import io.fanfold.database.Quote;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.plan.SortKey;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;

/** Has PostgreSQL sort the candidates' keys, under their own types and collations. */
record RankedMerge(ReadPlan plan, Allowance allowance, Function<Sql, List<Row>> database) implements Merge {
    /** The keys are decoded, quoted, joined and encoded again on their way to the database. */
    private static final int KEY_COPIES = 2;

    @Override
    public Iterator<Row> of(List<List<Row>> runs) {
        List<Row> rows = runs.stream().flatMap(List::stream).toList();
        if (runs.stream().filter(run -> !run.isEmpty()).count() <= 1) {
            return rows.iterator();
        }
        long cost = KEY_COPIES * keyBytes(rows);
        allowance.charge(cost);
        try {
            return ranked(rows);
        } finally {
            allowance.release(cost);
        }
    }

    private long keyBytes(List<Row> rows) {
        long bytes = 0;
        for (int i = 0; i < plan.keys().size(); i++) {
            int column = plan.keyColumn(i);
            for (Row row : rows) {
                byte[] key = row.field(column);
                bytes += key == null ? 0 : key.length;
            }
        }
        return bytes;
    }

    private Iterator<Row> ranked(List<Row> rows) {
        Sql sql = new Sql("SELECT array_to_string(ARRAY(SELECT n FROM unnest(");
        StringJoiner names = new StringJoiner(", ");
        StringJoiner order = new StringJoiner(", ");
        for (int i = 0; i < plan.keys().size(); i++) {
            SortKey key = plan.keys().get(i);
            int column = plan.keyColumn(i);
            sql.add(i == 0 ? "" : ", ")
                    .bind(Quote.array(rows.stream().map(row -> row.text(column)).toList()))
                    .add("::text[]");
            names.add("k" + i);
            order.add(key.value().type().cast("k" + i) + key.direction());
        }
        sql.add(") WITH ORDINALITY k (" + names + ", n) ORDER BY " + order + "), ',')");
        return Arrays.stream(requireNonNull(database.apply(sql).get(0).text(0)).split(",", -1))
                .map(position -> rows.get(Integer.parseInt(position) - 1))
                .iterator();
    }
}
