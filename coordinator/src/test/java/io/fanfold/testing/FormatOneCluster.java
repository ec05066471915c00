package io.fanfold.testing;

import static io.fanfold.database.Quote.literal;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.schema.SchemaFolder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The cluster of {@code resources/format-1}, in new databases of the shared server. It is loaded by plain SQL, so no
 * code of this release has touched it until a test starts a coordinator or a command.
 */
public final class FormatOneCluster {
    private static final Path FOLDER = Path.of("src/test/resources/format-1");
    public static final SchemaFolder SCHEMA = SchemaFolder.read(FOLDER.resolve("schema"));
    /** What the cluster's client was told. */
    public static final JsonNode TOLD = Api.parse(read("told.json"));

    /** Slots are named after the cluster and shared by the server, so each copy is a cluster of its own. */
    private final UUID id = UUID.randomUUID();

    private final DatabaseUrl reference = TestServers.newDatabase("");
    private final List<DatabaseUrl> shards = List.of(TestServers.newDatabase(""), TestServers.newDatabase(""));

    private FormatOneCluster() {
        load(reference, "reference.sql");
        for (int seed = 0; seed < shards.size(); seed++) {
            load(shards.get(seed), "shard-" + seed + ".sql");
        }
        copyExports();
    }

    /** As an upgrade finds it: the coordinators have stopped, and the servers have run on, replicating. */
    public static TestCluster upgraded() {
        FormatOneCluster stored = new FormatOneCluster();
        for (int seed = 0; seed < stored.shards.size(); seed++) {
            stored.resume(seed);
        }
        return stored.cluster();
    }

    /** As a restore of its dumps leaves it: with no slots or subscriptions, and with counters yet to be checked. */
    public static TestCluster restored() {
        return new FormatOneCluster().cluster();
    }

    /** The one file of the export that had finished. */
    public static Path exportFile() {
        try (Stream<Path> files = Files.list(FOLDER.resolve("exports"))) {
            return files.findFirst().orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private TestCluster cluster() {
        return TestCluster.existing(SCHEMA, reference, shards);
    }

    private void load(DatabaseUrl database, String file) {
        String dump = read(file).replace(TOLD.get("cluster").asText(), id.toString());
        for (int seed = 0; seed < shards.size(); seed++) {
            // Neither JSON nor a tuple stores a string's length.
            dump = dump.replace(
                    hex(TOLD.get("shard_urls").get(seed).asText()),
                    hex(shards.get(seed).toString()));
        }
        run(database, dump);
    }

    /** Sets up what a dump does not carry, with the statements of format 1. */
    private void resume(int seed) {
        String slot = "fanfold_" + id.toString().replace("-", "") + "_" + seed;
        DatabaseUrl source = TestServers.fromWithin(reference);
        String connection = "host=%s port=%d user=%s dbname=%s password=%s"
                .formatted(source.host(), source.port(), source.user(), source.database(), TestServers.password());
        run(reference, "SELECT pg_create_logical_replication_slot('" + slot + "', 'pgoutput')");
        run(shards.get(seed), """
                UPDATE _fanfold.node SET copied_in = _fanfold.incarnation('_fanfold.node');
                UPDATE _fanfold.seeds SET incarnation = _fanfold.incarnation(counter);
                CREATE SUBSCRIPTION fanfold CONNECTION %s PUBLICATION fanfold
                WITH (create_slot = false, copy_data = false, synchronous_commit = local, slot_name = %s)
                """.formatted(literal(connection), slot));
    }

    private void copyExports() {
        try {
            Path folder = Files.createDirectories(
                    TestServers.folder().resolve("exports").resolve(id.toString()));
            Files.copy(exportFile(), folder.resolve(exportFile().getFileName()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void run(DatabaseUrl database, String sql) {
        try (Session session = TestServers.database(database).connect()) {
            session.execute(sql);
        }
    }

    private static String hex(String text) {
        return HexFormat.of().formatHex(text.getBytes(UTF_8));
    }

    private static String read(String file) {
        try {
            return Files.readString(FOLDER.resolve(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
