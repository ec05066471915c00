package io.fanfold.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fanfold.Coordinator;
import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.http.Tokens;
import io.fanfold.lifecycle.ClusterMigration;
import io.fanfold.lifecycle.ShardAdmin;
import io.fanfold.local.LocalServers;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.SystemSchema;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code local} and {@code demo} share: servers on this machine, migrated and joined, with a coordinator. */
final class LocalCluster {
    private static final String DATABASE = "fanfold";
    private static final int MOST_SHARDS = 64;

    @Option(
            names = "--shards",
            defaultValue = "4",
            description = "How many shards to run at least. Default: ${DEFAULT-VALUE}.")
    private int shardCount;

    @Option(
            names = "--data",
            paramLabel = "DIR",
            description = "Where the servers keep their data. Default: a folder in ./.fanfold.")
    private @Nullable Path data;

    @Option(
            names = "--pg-bin",
            paramLabel = "DIR",
            description = "PostgreSQL's bin folder. Default: the machine's own, or else a bundled one.")
    private @Nullable Path postgresBin;

    @Mixin
    private StoreOptions store;

    @Mixin
    private ServerOptions server;

    /**
     * Serves until the JVM ends.
     *
     * @param name names the default data folder
     * @param fill runs once the shards have joined
     * @param examples the paths to print as curl lines
     */
    void run(SchemaFolder schema, String name, Consumer<Cluster> fill, Function<Catalog, List<String>> examples) {
        if (shardCount < 1 || shardCount > MOST_SHARDS) {
            throw ErrorCode.MISCONFIGURED.error("--shards must be from 1 to " + MOST_SHARDS);
        }
        Path folder = data == null ? Fanfold.DEFAULT_FOLDER.resolve(name) : data;
        Lifetime.run(lifetime -> {
            LocalServers servers = new LocalServers(folder, Optional.ofNullable(postgresBin), "");
            lifetime.atEnd(servers::close);
            Coordinator.Settings settings = server.settings(
                    folder, variable -> servers.secret(variable.equals("FANFOLD_TOKEN") ? "token" : "admin-token"));
            Cluster cluster = prepare(servers, folder, schema);
            lifetime.atEnd(cluster::close);
            fill.accept(cluster);
            Coordinator coordinator = new Coordinator(cluster, settings);
            lifetime.atEnd(coordinator::close);
            greet(
                    server.url(coordinator),
                    settings.http().tokens(),
                    examples.apply(coordinator.topology().view().catalog()));
            System.out.println("The reference database is "
                    + cluster.reference().url() + "; its password is in " + folder.resolve("password"));
            System.out.println("Ctrl-C stops everything. The data stays in " + folder);
        });
    }

    private Cluster prepare(LocalServers servers, Path folder, SchemaFolder schema) {
        List<String> names = new ArrayList<>(List.of("reference"));
        for (int i = 0; i < shardCount || servers.exists("shard-" + i); i++) {
            names.add("shard-" + i);
        }
        System.out.println("Starting " + names.size() + " PostgreSQL "
                + servers.installation().majorVersion() + " servers in " + folder);
        List<DatabaseUrl> urls = servers.start(names).parallelStream()
                .map(postgres -> postgres.database(DATABASE, ""))
                .toList();
        Database reference = new Database(Database.REFERENCE_LABEL, urls.get(0), servers.passwords());
        Map<String, String> shardUrls = new LinkedHashMap<>();
        IntStream.range(1, names.size())
                .forEach(i -> shardUrls.put(names.get(i), urls.get(i).toString()));
        followPorts(reference, shardUrls);
        ClusterMigration.run(reference, store.clusterFile(), schema, System.out::println);
        Cluster cluster = Cluster.open(reference, store.clusterFile());
        ShardAdmin admin = new ShardAdmin(cluster);
        shardUrls.forEach((name, url) -> {
            if (cluster.map().find(name).isEmpty()
                    && isUnused(new Database(name, DatabaseUrl.parse(url), servers.passwords()))) {
                admin.add(name, new ShardAdmin.Settings(url, null, null, null));
            }
        });
        List<Shard> joining =
                cluster.map().shards().stream().filter(Shard::joining).toList();
        if (!joining.isEmpty()) {
            System.out.println("Joining " + joining.stream().map(Shard::name).collect(joining(", ")));
        }
        Parallel.each(joining, admin::join);
        return cluster;
    }

    /** A server has a new port if its old one was taken meanwhile. */
    private void followPorts(Database reference, Map<String, String> shardUrls) {
        if (isUnused(reference)) {
            return;
        }
        try (Cluster cluster = Cluster.open(reference, store.clusterFile())) {
            for (Shard shard : cluster.map().shards()) {
                String url = shardUrls.getOrDefault(shard.name(), shard.url());
                if (!url.equals(shard.url())) {
                    cluster.change(shard.name(), current -> current.at(url, current.referenceUrl()));
                }
            }
        }
    }

    private static boolean isUnused(Database database) {
        try (Session session = database.connect()) {
            return SystemSchema.identity(session).isEmpty();
        }
    }

    private static void greet(String url, Tokens tokens, List<String> examples) {
        System.out.println("\nFanfold is ready on " + url + "\n\n  Console: " + url + "/#token="
                + URLEncoder.encode(tokens.admin(), UTF_8) + "\n");
        BiConsumer<String, String> curl = (token, path) ->
                System.out.println("  curl -H " + quoted("Authorization: Bearer " + token) + " " + quoted(url + path));
        examples.forEach(path -> curl.accept(tokens.data(), path));
        curl.accept(tokens.admin(), "/admin/v1/shards");
        System.out.println();
    }

    private static String quoted(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }
}
