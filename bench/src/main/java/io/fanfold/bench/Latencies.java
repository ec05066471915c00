package io.fanfold.bench;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Times what only Fanfold does, and prints a table of medians and 99th percentiles. */
record Latencies(String token, Predicate<String> wanted) {
    private static final Client.Call PAGE = Client.Call.get("/v1/feeds/orders?order=created_at.desc");

    void header() {
        System.out.println("\n| Fanfold alone | Samples | Median, ms | p99, ms |\n|---|--:|--:|--:|");
    }

    /** From sending the change to one coordinator until the other shows it. */
    void priorityChange(String store, int first, int second) {
        try (Client writer = new Client(first, token);
                Client reader = new Client(second, token)) {
            String shard = "/admin/v1/shards/shard-0";
            sample("Priority change, " + store, 500, n -> {
                int priority = 100 + n % 2;
                writer.send(Client.Call.of("PATCH", shard, "{\"priority\":" + priority + "}"));
                while (reader.json(Client.Call.get(shard)).get("priority").asInt() != priority) {
                    LockSupport.parkNanos(200_000);
                }
            });
        }
    }

    void others(int port) {
        try (Client client = new Client(port, token)) {
            sample(
                    "Reference write",
                    500,
                    n -> client.send(Client.Call.of(
                            "PATCH", "/rest/v1/countries?code=eq.C0", "{\"name\":\"Country " + n + "\"}")));
            sample(
                    "Job of 100 rows",
                    100,
                    n -> ExportRace.await(
                            client,
                            ExportRace.submit(client, n % 2 == 0 ? "csv" : "xlsx", "order=created_at.desc&limit=100"),
                            Duration.ofMillis(1)));
            sample("Page 1, with no export", 2000, n -> client.send(PAGE));
            if (wanted.test("Page 1, during an export")) {
                String job = ExportRace.submit(client, "xlsx", "order=created_at.desc");
                sample("Page 1, during an export", 2000, n -> client.send(PAGE));
                if (!client.json(Client.Call.get(job)).get("state").asText().equals("running")) {
                    System.err.println("The export ended before the last sample");
                }
                client.send(Client.Call.of("DELETE", job, ""));
            }
        }
    }

    private void sample(String name, int count, IntConsumer work) {
        if (!wanted.test(name)) {
            return;
        }
        IntStream.range(0, count).forEach(work);
        List<Double> times = IntStream.range(0, count)
                .mapToObj(n -> {
                    long start = System.nanoTime();
                    work.accept(n);
                    return (System.nanoTime() - start) / 1e6;
                })
                .toList();
        System.out.printf(
                Locale.ROOT,
                "| %s | %,d | %.1f | %.1f |%n",
                name,
                count,
                Race.percentile(times, 50),
                Race.percentile(times, 99));
    }
}
