package io.fanfold.query.plan;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Sql;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows that sort after a given key, as conditions that exclude each other and that an index can each seek to. */
final class Keyset {
    private Keyset() {}

    static List<Sql> after(List<SortKey> keys, List<@Nullable String> values) {
        List<Sql> branches = new ArrayList<>();
        Sql tied = new Sql();
        for (int from = 0, to; from < keys.size(); from = to) {
            SortKey key = keys.get(from);
            // A run of columns that sort one way and have no nulls is one row comparison.
            to = from + 1;
            while (values.get(from) != null
                    && to < keys.size()
                    && keys.get(to).descending() == key.descending()
                    && !keys.get(to).value().nullable()) {
                to++;
            }
            // Unlike IS NULL, these two forms do not look inside a composite value.
            Sql isNull = new Sql().add(key.value().sql()).add(" IS NOT DISTINCT FROM NULL");
            if (values.get(from) == null) {
                if (key.nullsFirst()) {
                    branches.add(new Sql().add(tied).add(key.value().sql()).add(" IS DISTINCT FROM NULL"));
                }
                tied.add(isNull).add(" AND ");
                continue;
            }
            branches.add(new Sql()
                    .add(tied)
                    .add(compare(keys.subList(from, to), key.descending() ? " < " : " > ", values.subList(from, to))));
            if (key.value().nullable() && !key.nullsFirst()) {
                branches.add(new Sql().add(tied).add(isNull));
            }
            tied.add(compare(keys.subList(from, to), " = ", values.subList(from, to)))
                    .add(" AND ");
        }
        return branches;
    }

    private static Sql compare(List<SortKey> keys, String operator, List<@Nullable String> values) {
        Sql sql = new Sql("(")
                .join(", ", keys.stream().map(key -> key.value().sql()).toList())
                .add(")" + operator + "(");
        for (int i = 0; i < keys.size(); i++) {
            String value = values.get(i);
            if (value == null) {
                throw ErrorCode.BAD_CURSOR.error("The cursor does not fit the table as it is now");
            }
            sql.add(i == 0 ? "" : ", ")
                    .bind(value)
                    .add("::" + keys.get(i).value().type().sql());
        }
        return sql.add(")");
    }
}
