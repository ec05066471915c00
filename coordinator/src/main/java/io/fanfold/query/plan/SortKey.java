package io.fanfold.query.plan;

import io.fanfold.fanout.Sql;
import java.util.List;

public record SortKey(Expression value, boolean descending, boolean nullsFirst) {
    /** What follows the value in {@code ORDER BY}. The default for nulls is left out, so that plain indexes match. */
    public String direction() {
        String nulls = nullsFirst == descending || !value.nullable() ? "" : nullsFirst ? " NULLS FIRST" : " NULLS LAST";
        return (descending ? " DESC" : "") + nulls;
    }

    SortKey reversed() {
        return new SortKey(value, !descending, !nullsFirst);
    }

    static Sql orderBy(List<SortKey> keys) {
        Sql sql = new Sql();
        for (SortKey key : keys) {
            sql.add(sql.isEmpty() ? " ORDER BY " : ", ").add(key.value().sql()).add(key.direction());
        }
        return sql;
    }
}
