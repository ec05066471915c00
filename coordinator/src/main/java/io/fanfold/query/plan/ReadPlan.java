package io.fanfold.query.plan;

import io.fanfold.database.Quote;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.schema.Relation;
import io.fanfold.schema.Table;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Rows in a total order. Each shard gets the same statement, whose columns are the outputs and then any other keys. */
public final class ReadPlan implements Plan {
    public static final String ALIAS = "t";

    private final Source source;
    private final List<Output> outputs;
    private final List<SortKey> keys;
    private final List<Sql> branches;
    private final List<Sql> columns = new ArrayList<>();
    private final int[] keyColumns;

    ReadPlan(Source source, List<Output> outputs, List<SortKey> keys, List<Sql> branches) {
        this.source = source;
        this.outputs = outputs;
        this.keys = keys;
        this.branches = branches;
        outputs.forEach(output -> columns.add(output.value().selected()));
        keyColumns = new int[keys.size()];
        for (int i = 0; i < keyColumns.length; i++) {
            Sql key = keys.get(i).value().selected();
            if (!columns.contains(key)) {
                columns.add(key);
            }
            keyColumns[i] = columns.indexOf(key);
        }
    }

    @Override
    public Source source() {
        return source;
    }

    @Override
    public List<Output> outputs() {
        return outputs;
    }

    public List<SortKey> keys() {
        return keys;
    }

    /** The column that holds a key. */
    public int keyColumn(int key) {
        return keyColumns[key];
    }

    public int width() {
        return columns.size();
    }

    public List<@Nullable String> keyOf(Row row) {
        List<@Nullable String> values = new ArrayList<>();
        Arrays.stream(keyColumns).forEach(column -> values.add(row.text(column)));
        return values;
    }

    /** Whether the order begins with an ID, so that each shard's rows come together. */
    public boolean startsWithSeed() {
        Table table = source.table();
        return table.seedColumns().stream()
                .anyMatch(name -> Expression.of(ALIAS, table.relation().column(name))
                        .sql()
                        .equals(keys.get(0).value().sql()));
    }

    /** The same rows, last first. */
    public ReadPlan reversed() {
        return new ReadPlan(
                source, outputs, keys.stream().map(SortKey::reversed).toList(), branches);
    }

    /** Only the rows that sort after this key. */
    public ReadPlan after(List<@Nullable String> key) {
        return new ReadPlan(source, outputs, keys, Keyset.after(keys, key));
    }

    /** The same rows with nothing but their keys, which an index can often supply alone. */
    public ReadPlan keysOnly() {
        return new ReadPlan(source, List.of(), keys, branches);
    }

    public Sql selectList() {
        return new Sql("SELECT ").join(", ", columns);
    }

    public Sql orderBy() {
        return SortKey.orderBy(keys);
    }

    /** The first rows, or all of them. */
    public Sql select(OptionalLong limit) {
        Sql ending = orderBy().add(limit.isPresent() ? " LIMIT " + limit.getAsLong() : "");
        Sql sql = selectList();
        if (branches.size() > 1 && keys.get(0).value().indexed()) {
            // An index cannot seek to an OR. Without one, a scan for each branch would only multiply the work.
            List<Sql> parts = branches.stream()
                    .map(branch -> new Sql("(SELECT *")
                            .add(source.from())
                            .add(" AND ")
                            .add(branch)
                            .add(ending)
                            .add(")"))
                    .toList();
            sql.add(" FROM (").join(" UNION ALL ", parts).add(") " + ALIAS);
        } else if (branches.isEmpty()) {
            sql.add(source.from());
        } else {
            sql.add(source.from()).add(" AND (").join(" OR ", branches).add(")");
        }
        return sql.add(ending);
    }

    /** The whole rows for some that {@link #keysOnly} found in the same snapshot, in the same order. */
    public Sql selectByKey(ReadPlan keysOnly, List<Row> found) {
        Relation relation = source.table().relation();
        List<Sql> names = new ArrayList<>();
        List<Sql> arrays = new ArrayList<>();
        StringJoiner typed = new StringJoiner(", ");
        StringJoiner aliases = new StringJoiner(", ");
        for (String name : relation.primaryKey()) {
            Expression column = Expression.of(ALIAS, relation.column(name));
            int position = keysOnly.columns.indexOf(column.selected());
            names.add(column.sql());
            arrays.add(new Sql()
                    .bind(Quote.array(
                            found.stream().map(row -> row.text(position)).toList())));
            typed.add("k" + names.size() + "::" + column.type().sql());
            aliases.add("k" + names.size());
        }
        Sql sql = selectList()
                .add(" FROM " + relation.sql() + " " + ALIAS + " WHERE "
                        + source.fence().condition() + " AND (")
                .join(", ", names);
        if (names.size() == 1 && source.table().sharded()) {
            sql.add(") = ANY (").add(arrays.get(0)).add(")");
        } else {
            sql.add(") IN (SELECT " + typed + " FROM unnest(")
                    .join("::text[], ", arrays)
                    .add("::text[]) k (" + aliases + "))");
        }
        return sql.add(orderBy());
    }
}
