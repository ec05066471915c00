package io.fanfold.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.schema.Ids;
import java.net.URLEncoder;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * One thing to time.
 *
 * @param clients with one, the figure is the median time; with more, the rate
 * @param fanfold the request with a given number
 * @param peer the ways in which a peer can be asked the same; the best one counts
 * @param compared whether the answers must agree
 */
record Workload(
        String name,
        int clients,
        IntFunction<Client.Call> fanfold,
        List<IntFunction<Client.Call>> peer,
        boolean compared) {
    private static final String NEWEST = "ORDER BY created_at DESC, id DESC";

    /** @param deepPage Fanfold's page at the largest offset, whose cursor and last row the cursor workload starts from */
    static List<Workload> reads(long rowsPerShard, int shards, long deepOffset, JsonNode deepPage) {
        IntFunction<Long> id = n -> n % shards * Ids.PER_SEED + 1 + Math.floorMod(n * 2_654_435_761L, rowsPerShard);
        JsonNode last = deepPage.get("items").get(19);
        return List.of(
                feed(
                        "Page 1, filtered",
                        16,
                        "status=eq.paid&order=created_at.desc",
                        "WHERE status = 'paid' " + NEWEST,
                        0,
                        20),
                new Workload(
                        "Read by ID",
                        16,
                        n -> Client.Call.get("/rest/v1/orders?id=eq." + id.apply(n)),
                        List.of(n -> sql("SELECT * FROM orders WHERE id = ?", "&p=" + id.apply(n))),
                        true),
                feed("Page 1", 1, "order=created_at.desc", NEWEST, 0, 20),
                read(
                        "Cursor, deep",
                        "/v1/feeds/orders?order=created_at.desc&cursor="
                                + deepPage.get("next_cursor").asText(),
                        sql(
                                "SELECT * FROM orders WHERE created_at <= ? AND (created_at < ? OR id < ?) " + NEWEST
                                        + " LIMIT 21",
                                ("&p=" + encode(last.get("created_at").asText())).repeat(2) + "&p=" + last.get("id"))),
                feed("Offset 1,000", 1, "order=created_at.desc", NEWEST, 1000, 20),
                feed("Offset 20,000", 1, "order=created_at.desc", NEWEST, 20_000, 20),
                feed(
                        String.format(Locale.ROOT, "Offset %,d", deepOffset),
                        1,
                        "order=created_at.desc",
                        NEWEST,
                        deepOffset,
                        20),
                feed("Pages of 1,000", 1, "order=created_at.desc", NEWEST, 0, 1000),
                feed(
                        "Skewed shards, offset 100,000",
                        1,
                        "order=paid_at.desc",
                        "ORDER BY paid_at DESC, id DESC",
                        100_000,
                        20),
                feed("Collated order", 1, "order=customer", "ORDER BY customer, id", 0, 20),
                feed("Collated order, offset 200,000", 1, "order=customer", "ORDER BY customer, id", 200_000, 20),
                feed(
                        "Mixed directions, offset 1,000",
                        1,
                        "order=total.desc,created_at",
                        "ORDER BY total DESC, created_at, id",
                        1000,
                        20),
                feed(
                        "No index, offset 1,000",
                        1,
                        "order=country_code,paid_at",
                        "ORDER BY country_code, paid_at, id",
                        1000,
                        20),
                feed(
                        "Selective filter",
                        1,
                        "status=eq.disputed&order=created_at.desc",
                        "WHERE status = 'disputed' " + NEWEST,
                        0,
                        20),
                read(
                        "Embedding",
                        "/v1/feeds/orders?order=created_at.desc&select=id,created_at,order_items(count)",
                        sql(
                                "SELECT o.id, o.created_at, (SELECT count(*) FROM order_items i WHERE i.order_id = o.id) AS items FROM orders o"
                                        + " ORDER BY o.created_at DESC, o.id DESC LIMIT 21",
                                "")),
                read(
                        "Aggregate by status",
                        "/rest/v1/orders?select=status,count(),total.sum(),total.max()",
                        sql(
                                "SELECT status, count(*) AS n, sum(total) AS s, max(total) AS m FROM orders GROUP BY status ORDER BY status",
                                "")),
                read(
                        "Aggregate, filtered",
                        "/rest/v1/orders?select=country_code,total.sum()&status=eq.disputed",
                        sql(
                                "SELECT country_code, sum(total) AS s FROM orders WHERE status = 'disputed' GROUP BY country_code ORDER BY country_code",
                                "")));
    }

    static List<Workload> writes() {
        String order = "{\"status\":\"paid\",\"customer\":\"Customer 123456\",\"total\":123.45}";
        return List.of(
                ids(100),
                ids(10_000),
                insert("Insert 1 row", 16, "[" + order + "]"),
                insert(
                        "Insert 1,000 rows",
                        4,
                        Stream.generate(() -> order).limit(1000).collect(joining(",", "[", "]"))));
    }

    static String encode(String text) {
        return URLEncoder.encode(text, UTF_8);
    }

    private static Workload feed(String name, int clients, String query, String clauses, long offset, int size) {
        Client.Call own =
                Client.Call.get("/v1/feeds/orders?" + query + "&size=" + size + "&page=" + (offset / size + 1));
        Client.Call peer = sql("SELECT * FROM orders " + clauses + " LIMIT " + (size + 1) + " OFFSET " + offset, "");
        return new Workload(name, clients, n -> own, List.of(n -> peer), true);
    }

    private static Workload read(String name, String path, Client.Call peer) {
        return new Workload(name, 1, n -> Client.Call.get(path), List.of(n -> peer), true);
    }

    private static Workload ids(int count) {
        Client.Call own = Client.Call.of("POST", "/v1/ids/new_orders", "{\"count\":" + count + "}");
        Client.Call peer = sql("SELECT nextval('bench_ids') FROM generate_series(1, " + count + ")", "&bare=1");
        return new Workload(
                String.format(Locale.ROOT, "IDs, batches of %,d", count), 4, n -> own, List.of(n -> peer), false);
    }

    private static Workload insert(String name, int clients, String body) {
        Client.Call own = Client.Call.of("POST", "/rest/v1/new_orders", body);
        return new Workload(
                name,
                clients,
                n -> own,
                List.of(
                        n -> new Client.Call("POST", "/insert", own.body()),
                        n -> new Client.Call("POST", "/insert?batched=1", own.body())),
                false);
    }

    private static Client.Call sql(String sql, String more) {
        return Client.Call.get("/query?sql=" + encode(sql) + more);
    }
}
