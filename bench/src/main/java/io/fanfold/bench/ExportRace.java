package io.fanfold.bench;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Times exports from submission to the finished file, and compares the files. */
record ExportRace(List<Contestant> contestants, String token, Path folder) {
    private static final String NEWEST = "order=created_at.desc";
    private static final int XLSX_ROWS = 1_000_000;

    private record Run(double milliseconds, String content) {}

    void run(Report report, Predicate<String> wanted) {
        race(report, wanted, "Export CSV", "csv", NEWEST, "ORDER BY created_at DESC, id DESC");
        race(report, wanted, "Export CSV, collated", "csv", "order=customer", "ORDER BY customer, id");
        race(
                report,
                wanted,
                "Export XLSX, 1,000,000 rows",
                "xlsx",
                NEWEST + "&limit=" + XLSX_ROWS,
                "ORDER BY created_at DESC, id DESC LIMIT " + XLSX_ROWS);
    }

    /** Starts a job, and returns its path. */
    static String submit(Client client, String format, String query) {
        return "/v1/exports/"
                + client.json(Client.Call.of(
                                "POST",
                                "/v1/exports",
                                "{\"table\":\"orders\",\"raw\":true,\"format\":\"" + format + "\",\"query\":\"" + query
                                        + "\"}"))
                        .get("id")
                        .asText();
    }

    /** Waits for a job, and returns its number of rows. */
    static long await(Client client, String job, Duration pause) {
        while (true) {
            JsonNode status = client.json(Client.Call.get(job));
            if (status.get("state").asText().equals("done")) {
                return status.get("rows").asLong();
            } else if (!status.get("error").isNull()) {
                throw new IllegalStateException(status.toString());
            }
            LockSupport.parkNanos(pause.toNanos());
        }
    }

    private void race(
            Report report, Predicate<String> wanted, String name, String format, String query, String clauses) {
        if (!wanted.test(name)) {
            return;
        }
        Map<Contestant, Run> runs = new LinkedHashMap<>();
        for (int round = 0; round < 2; round++) {
            for (Contestant contestant : contestants) {
                Run before = runs.get(contestant);
                boolean able = format.equals("csv")
                        || contestant.isFanfold()
                        || contestant.variants().contains(Contestant.SHARDING_SPHERE);
                if (able && (before == null || before.milliseconds() < 10_000)) {
                    runs.merge(
                            contestant,
                            time(contestant, format, query, clauses),
                            (a, b) -> a.milliseconds() < b.milliseconds() ? a : b);
                }
            }
        }
        String right = runs.values().stream()
                .reduce((first, last) -> last)
                .orElseThrow()
                .content();
        Map<Contestant, Report.Figure> figures = new HashMap<>();
        runs.forEach((contestant, run) -> figures.put(
                contestant,
                new Report.Figure(run.milliseconds(), false, run.content().equals(right))));
        report.row(name + ", ms", figures);
    }

    /** CSV files are compared by checksum, and workbooks by their number of rows. */
    private Run time(Contestant contestant, String format, String query, String clauses) {
        try (Client client = new Client(contestant.port(), token)) {
            long start = System.nanoTime();
            String job = contestant.isFanfold() ? submit(client, format, query) : "";
            long rows = contestant.isFanfold()
                    ? await(client, job, Duration.ofMillis(25))
                    : client.json(Client.Call.get("/"
                                    + contestant
                                            .variants()
                                            .get(contestant.variants().size() - 1) + "/export?sql="
                                    + Workload.encode("SELECT * FROM orders " + clauses) + "&file="
                                    + Workload.encode(
                                            folder.resolve("peer." + format).toString())))
                            .asLong();
            double milliseconds = (System.nanoTime() - start) / 1e6;
            try (Stream<Path> files = Files.walk(folder)) {
                Path file = files.filter(path -> path.toString().endsWith(format))
                        .findFirst()
                        .orElseThrow();
                String content = rows + (format.equals("csv") ? " " + checksum(file) : "");
                Files.delete(file);
                return new Run(milliseconds, content);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Without the carriage returns, which only Fanfold writes. */
    private static long checksum(Path file) throws IOException {
        CRC32C checksum = new CRC32C();
        byte[] buffer = new byte[1 << 20];
        try (InputStream in = Files.newInputStream(file)) {
            for (int count = in.read(buffer); count > 0; count = in.read(buffer)) {
                int kept = 0;
                for (int i = 0; i < count; i++) {
                    buffer[kept] = buffer[i];
                    kept += buffer[i] == '\r' ? 0 : 1;
                }
                checksum.update(buffer, 0, kept);
            }
        }
        return checksum.getValue();
    }
}
