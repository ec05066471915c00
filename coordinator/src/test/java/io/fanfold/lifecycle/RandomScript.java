package io.fanfold.lifecycle;

import java.util.Random;

/** Makes data scripts over the tables of {@link DataScriptTest}, local or not, each with just one right outcome. */
final class RandomScript {
    private final Random random;
    private int aliases;

    /** A table or a subquery, with the columns {@code key}, {@code email} and {@code n}. */
    private record Rows(String sql, String alias, String key) {
        String from() {
            return sql + " " + alias;
        }

        String column(String name) {
            return alias + "." + (name.equals("key") ? key : name);
        }
    }

    RandomScript(Random random) {
        this.random = random;
    }

    String next() {
        Rows target = table(false);
        Rows other = rows(2);
        String tied = other.from() + " WHERE " + match(target, other);
        return switch (random.nextInt(7)) {
            case 0 -> "DELETE FROM " + target.from() + " WHERE " + condition(target, 2);
            case 1 ->
                "UPDATE " + target.from() + " SET n = n + 1 WHERE " + condition(target, 2) + pick(" AND ", " OR ")
                        + condition(target, 1);
            case 2 ->
                "UPDATE " + target.from() + " SET n = (SELECT " + pick("count", "max") + "(" + other.column("n")
                        + ") FROM " + tied + ")";
            case 3 -> "DELETE FROM " + target.from() + " USING " + tied;
            case 4 ->
                "CREATE TEMP TABLE kept AS SELECT " + other.column("key") + " AS key, email FROM " + other.from()
                        + " WHERE n < 3; UPDATE " + target.from() + " SET n = -1 WHERE " + target.column("key")
                        + pick(" IN", " NOT IN") + " (SELECT key FROM kept); DROP TABLE kept";
            default -> "INSERT INTO stats (email, n) SELECT email, n FROM " + other.from();
        };
    }

    private String condition(Rows outer, int depth) {
        Rows inner = rows(depth - 1);
        String column = pick("key", "key", "key", "email");
        return switch (depth == 0 ? 0 : random.nextInt(5)) {
            case 0, 1 -> outer.column("n") + pick(" < ", " > ") + random.nextInt(5);
            case 2 ->
                pick("", "NOT ") + "EXISTS (SELECT FROM " + inner.from() + " WHERE " + match(outer, inner)
                        + pick(" AND ", " AND ", " OR ") + condition(inner, depth - 1) + ")";
            case 3 ->
                outer.column(column) + pick(" IN", " NOT IN") + " (SELECT " + inner.column(column) + " FROM "
                        + inner.from() + ")";
            default ->
                outer.column("n") + " < (SELECT count(*) FROM " + inner.from()
                        + pick("", " WHERE " + match(outer, inner)) + ")";
        };
    }

    private Rows rows(int depth) {
        if (depth <= 0 || random.nextInt(4) == 0) {
            return table(true);
        }
        Rows a = rows(depth - 1);
        Rows b = rows(depth - 1);
        String key = a.column("key");
        String all = key + " AS key, " + a.column("email") + ", " + a.column("n");
        String by = pick(key, key, "email");
        String sql =
                switch (random.nextInt(8)) {
                    case 0 -> "SELECT " + all + " FROM " + a.from() + " WHERE " + condition(a, depth);
                    case 1, 2 ->
                        "SELECT " + pick(a, b).column("key") + " AS key, " + a.column("email") + ", " + b.column("n")
                                + " FROM " + a.from()
                                + pick(" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ") + b.from()
                                + " ON " + match(a, b);
                    case 3 ->
                        "SELECT "
                                + (by.equals(key)
                                        ? key + " AS key, max(email) AS email"
                                        : "max(" + key + ") AS key, email")
                                + ", count(*) AS n FROM " + a.from() + " GROUP BY " + by;
                    case 4 ->
                        "SELECT " + key + " AS key, email, rank() OVER (PARTITION BY " + by + " ORDER BY n) AS n FROM "
                                + a.from();
                    case 5 ->
                        "SELECT " + all + " FROM " + a.from() + pick(" UNION ALL", " UNION", " EXCEPT", " INTERSECT")
                                + " SELECT " + b.column("key") + ", email, n FROM " + b.from();
                    case 6 ->
                        "SELECT DISTINCT ON (" + by + ") " + all + " FROM " + a.from() + " ORDER BY " + by + ", 1, 2, 3"
                                + pick("", "", " LIMIT 7");
                    default ->
                        "SELECT " + key + " AS key, " + a.column("email") + ", top.n FROM " + a.from()
                                + ", LATERAL (SELECT n FROM " + b.from() + " WHERE " + match(a, b)
                                + " ORDER BY n LIMIT 1) top";
                };
        return new Rows("(" + sql + ")", "t" + aliases++, "key");
    }

    private Rows table(boolean orReference) {
        String[] table = pick(
                        "orders id",
                        "orders id",
                        "orders parent_id",
                        "items order_id",
                        "items order_id",
                        "items id",
                        "customers id",
                        orReference ? "products id" : "orders id")
                .split(" ");
        return new Rows(table[0], "t" + aliases++, table[1]);
    }

    private String match(Rows one, Rows other) {
        String column = pick("key", "key", "key", "key", "email", "n");
        return one.column(column) + " = " + other.column(column);
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
