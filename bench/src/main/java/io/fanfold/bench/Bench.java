package io.fanfold.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Passwords;
import io.fanfold.database.Session;
import io.fanfold.lifecycle.StoreMove;
import io.fanfold.local.LocalFoundationDb;
import io.fanfold.local.LocalPostgres;
import io.fanfold.local.LocalServers;
import io.fanfold.local.Ports;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.topology.Cluster;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "bench/run",
        mixinStandardHelpOptions = true,
        showDefaultValues = true,
        description = "Times Fanfold beside its peers.")
public final class Bench implements Callable<Integer> {
    private static final Duration WARM_UP = Duration.ofSeconds(8);
    private static final String SERVER_SETTINGS = """
            shared_buffers = '%dMB'
            work_mem = '64MB'
            maintenance_work_mem = '256MB'
            max_wal_size = '8GB'
            random_page_cost = 1.1
            jit = off
            """;

    @Option(names = "--rows", description = "Orders in all.")
    private long rows = 4_000_000;

    @Option(names = "--shards")
    private int shardCount = 4;

    @Option(names = "--data", description = "Where the servers keep the rows, which a later run uses again.")
    private Path data = Path.of(".fanfold", "bench");

    @Option(
            names = "--peer",
            paramLabel = "NAME=URL",
            description = "A further sharded peer, such as Citus. Its database must be empty at first.")
    private Map<String, String> urlPeers = new LinkedHashMap<>();

    @Option(names = "--only", description = "Only the work whose name this pattern is found in.")
    private Pattern only = Pattern.compile("");

    @Option(names = "--lean", description = "Only the newest-first index and no single PostgreSQL, for a quicker load.")
    private boolean lean;

    @Option(
            names = "--turn-ms",
            description = "How long each contestant's turn takes, or half of it with many clients.")
    private long turnMillis = 500;

    private final String token = UUID.randomUUID().toString();
    private final List<Process> processes = new CopyOnWriteArrayList<>();
    private String password = "";

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Bench()).execute(arguments));
    }

    @Override
    public Integer call() throws IOException {
        Runtime.getRuntime().addShutdownHook(new Thread(this::stopProcesses));
        Path folder =
                data.resolve(rows + "-on-" + shardCount + (lean ? "-lean" : "")).toAbsolutePath();
        try (LocalServers servers =
                new LocalServers(folder, Optional.empty(), SERVER_SETTINGS.formatted(2048 / shardCount))) {
            password = servers.password();
            List<String> names = Stream.concat(
                            Stream.of("reference", "one"),
                            IntStream.range(0, shardCount).mapToObj(i -> "shard-" + i))
                    .toList();
            List<LocalPostgres> started = servers.start(names);
            BiFunction<Integer, String, Database> database =
                    (i, name) -> new Database(names.get(i), started.get(i).database(name, ""), servers.passwords());
            SchemaFolder schema = SchemaFolder.read(Path.of("bench", "schema"));
            Dataset dataset = new Dataset(
                    database.apply(0, "bench"),
                    IntStream.range(2, names.size())
                            .mapToObj(i -> database.apply(i, "bench"))
                            .toList(),
                    rows,
                    lean
                            ? new SchemaFolder(
                                    schema.layoutText(), schema.scripts().headMap("V3"))
                            : schema);
            dataset.loadShards();
            Path exports = Files.createTempDirectory(folder, "exports");
            List<String> serve =
                    List.of("--reference-url=" + dataset.reference().url(), "--export-dir=" + exports);
            int port = fanfold(serve);
            List<Contestant> contestants =
                    new ArrayList<>(List.of(new Contestant(Contestant.FANFOLD, port, List.of(), true)));
            contestants.addAll(peers(dataset, database.apply(1, "hub"), database.apply(1, "bench")));
            race(contestants, exports);

            Latencies latencies = new Latencies(token, only.asPredicate());
            latencies.header();
            latencies.others(port);
            if (only.asPredicate().test("Priority change")) {
                latencies.priorityChange("PostgreSQL", port, fanfold(serve));
                stopProcesses();
                String name = "fdb_" + token.substring(0, 8);
                onFoundationDb(
                        latencies,
                        new Dataset(database.apply(0, name), List.of(database.apply(2, name)), 0, schema),
                        exports);
            }
            stopProcesses();
        }
        return 0;
    }

    private List<Contestant> peers(Dataset dataset, Database hub, Database one) throws IOException {
        int port = Ports.free();
        List<Contestant> peers = new ArrayList<>(List.of(
                new Contestant("ShardingSphere", port, List.of(Contestant.SHARDING_SPHERE), true),
                new Contestant("postgres_fdw", port, List.of("near", "far"), true)));
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx6g",
                "-XX:+UseParallelGC",
                "-Duser.timezone=UTC",
                "-cp",
                System.getProperty("java.class.path"),
                PeerFront.class.getName(),
                Integer.toString(port),
                dataset.shards().stream().map(shard -> shard.url().toString()).collect(joining(",")),
                "near=near,public=" + hub.url(),
                "far=far,public=" + hub.url()));
        Map<String, Database> copies = new LinkedHashMap<>();
        urlPeers.forEach((name, url) ->
                copies.put(name, new Database(name, DatabaseUrl.parse(url), Passwords.fromEnvironment())));
        if (!lean) {
            copies.put(Contestant.ONE, one);
        }
        dataset.linkForeign(hub, password);
        dataset.clearInserts(List.of());
        Parallel.each(copies.values(), dataset::loadCopy);
        dataset.clearInserts(List.copyOf(copies.values()));
        copies.forEach((name, copy) -> {
            peers.add(new Contestant(name, port, List.of("peer" + peers.size()), !name.equals(Contestant.ONE)));
            command.add("peer" + (peers.size() - 1) + "=public=" + copy.url());
            try (Session session = copy.connect()) {
                session.execute("CREATE SEQUENCE IF NOT EXISTS bench_ids CACHE 1000");
            }
        });
        launch(command, "");
        return peers;
    }

    private void race(List<Contestant> contestants, Path exports) {
        long deepOffset = Math.min(1_000_000, rows / 80 * 20);
        JsonNode deepPage;
        try (Client client = new Client(contestants.get(0).port(), token)) {
            deepPage = client.json(Client.Call.get("/v1/feeds/orders?order=created_at.desc&page=" + deepOffset / 20));
        }
        Report report = new Report(contestants);
        report.header();
        boolean cold = true;

        List<Workload> workloads = new ArrayList<>(Workload.reads(rows / shardCount, shardCount, deepOffset, deepPage));
        workloads.addAll(Workload.writes());
        for (Workload workload : workloads) {
            if (only.asPredicate().test(workload.name())) {
                report.row(
                        workload.name()
                                + (workload.clients() == 1 ? ", ms" : ", " + workload.clients() + " clients, req/s"),
                        new Race(
                                        workload,
                                        token,
                                        cold || workload.clients() > 1 ? WARM_UP : Duration.ofMillis(turnMillis),
                                        Duration.ofMillis(turnMillis))
                                .run(contestants));
                cold = false;
            }
        }
        new ExportRace(contestants, token, exports).run(report, only.asPredicate());
    }

    private void onFoundationDb(Latencies latencies, Dataset small, Path folder) throws IOException {
        if (!LocalFoundationDb.isInstalled()) {
            System.err.println("There is no fdbserver on the PATH, so FoundationDB is left out");
            return;
        }
        try (LocalFoundationDb foundationDb = new LocalFoundationDb(folder.resolve("foundationdb"))) {
            small.loadShards();
            StoreMove.run(small.reference(), foundationDb.clusterFile(), System.err::println);
            List<String> serve = List.of(
                    "--reference-url=" + small.reference().url(), "--fdb-cluster-file=" + foundationDb.clusterFile());
            latencies.priorityChange("FoundationDB", fanfold(serve), fanfold(serve));
            stopProcesses();
            try (Cluster cluster = Cluster.open(small.reference(), Optional.of(foundationDb.clusterFile()))) {
                cluster.map()
                        .shards()
                        .forEach(shard -> cluster.subscription(shard).drop());
            }
        }
    }

    /** Starts a coordinator as users do, in a 256 MB heap, and returns its port. */
    private int fanfold(List<String> flags) throws IOException {
        int port = Ports.free();
        launch(
                Stream.concat(Stream.of("./fanfold", "serve", "--port=" + port), flags.stream())
                        .toList(),
                "-Xmx256m " + System.getenv().getOrDefault("JAVA_OPTS", ""));
        return port;
    }

    private void launch(List<String> command, String javaOptions) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment()
                .putAll(Map.of(
                        "PGPASSWORD",
                        password,
                        "FANFOLD_ADMIN_TOKEN",
                        token,
                        "FANFOLD_TOKEN",
                        token + "-data",
                        "JAVA_OPTS",
                        javaOptions));
        Process process = builder.start();
        processes.add(process);
        BufferedReader output = process.inputReader(UTF_8);
        if (output.lines().noneMatch(line -> line.contains(" ready"))) {
            throw new IllegalStateException(command.get(0) + " did not start");
        }
    }

    private void stopProcesses() {
        processes.forEach(Process::destroy);
        processes.forEach(process -> process.onExit().join());
        processes.clear();
    }
}
