package io.fanfold.testing;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.local.LocalFoundationDb;
import io.fanfold.local.LocalPostgres;
import io.fanfold.local.LocalServers;
import io.fanfold.local.PostgresInstallation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.testcontainers.postgresql.PostgreSQLContainer;

/** The servers that all tests share: one PostgreSQL, on which each cluster has databases of its own, and FoundationDB. */
public final class TestServers {
    public static final boolean FOUNDATIONDB =
            System.getProperty("test.store", "").equals("foundationdb");
    private static final boolean CONTAINERS =
            System.getProperty("test.servers", "").equals("containers");
    private static final AtomicInteger NAMES = new AtomicInteger();
    private static final Path FOLDER = createFolder();
    private static final LocalServers LOCAL = new LocalServers(
            FOLDER.resolve("servers"),
            Optional.ofNullable(System.getProperty("test.pg-bin")).map(Path::of),
            "");
    private static DatabaseUrl shared;
    private static LocalFoundationDb foundationDb;

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            LOCAL.close();
            Optional.ofNullable(foundationDb).ifPresent(LocalFoundationDb::close);
            delete(FOLDER);
        }));
    }

    private TestServers() {}

    public static String password() {
        return LOCAL.password();
    }

    public static Database database(DatabaseUrl url) {
        return new Database(url.database(), url, any -> Optional.of(password()));
    }

    public static PostgresInstallation installation() {
        return LOCAL.installation();
    }

    /** The bundled PostgreSQL has only the server's own programs, so a test that needs another is skipped there. */
    public static String clientProgram(String name) {
        Assumptions.assumeTrue(Files.exists(Path.of(installation().program(name))), "This PostgreSQL has no " + name);
        return installation().program(name);
    }

    /** A new database on the shared server. */
    public static DatabaseUrl newDatabase(String options) {
        return newDatabase(shared(), options);
    }

    public static DatabaseUrl newDatabase(DatabaseUrl server, String options) {
        String name = "test_" + NAMES.incrementAndGet();
        try (Session session = database(server).connect()) {
            session.execute("CREATE DATABASE " + name + " " + options);
        }
        return server.withDatabase(name);
    }

    /** A database of the shared server as that server reaches it. */
    public static DatabaseUrl fromWithin(DatabaseUrl url) {
        return CONTAINERS && url.port() == shared().port()
                ? new DatabaseUrl(url.user(), "localhost", 5432, url.database())
                : url;
    }

    /** Servers for a test that kills or freezes them. The test stops them. */
    public static List<LocalPostgres> newServers(int count) {
        return LOCAL.start(IntStream.range(0, count)
                .mapToObj(i -> "own-" + NAMES.incrementAndGet())
                .toList());
    }

    /** Fails if there is no {@code fdbserver}. */
    public static synchronized LocalFoundationDb foundationDb() {
        if (foundationDb == null) {
            foundationDb = new LocalFoundationDb(FOLDER.resolve("foundationdb"));
        }
        return foundationDb;
    }

    /** The store that the end-to-end tests run on. */
    public static Optional<Path> clusterFile() {
        return FOUNDATIONDB ? Optional.of(foundationDb().clusterFile()) : Optional.empty();
    }

    public static Path folder() {
        return FOLDER;
    }

    /** A path that does not exist yet, in a folder that every user can enter. */
    public static Path newPath() {
        return FOLDER.resolve("path-" + NAMES.incrementAndGet());
    }

    private static synchronized DatabaseUrl shared() {
        if (shared == null && CONTAINERS) {
            PostgreSQLContainer container = new PostgreSQLContainer("postgres:17")
                    .withPassword(password())
                    .withCommand(
                            "postgres --wal_level=logical --max_connections=300 --max_prepared_transactions=300 --max_wal_senders=80"
                                    + " --max_replication_slots=80 --max_logical_replication_workers=80 --max_worker_processes=96");
            container.start();
            shared = new DatabaseUrl(
                    container.getUsername(), container.getHost(), container.getFirstMappedPort(), "postgres");
        } else if (shared == null) {
            shared = LOCAL.start(List.of("shared")).get(0).url();
        }
        return shared;
    }

    private static Path createFolder() {
        try {
            return Files.setPosixFilePermissions(
                    Files.createTempDirectory("fanfold-test"), PosixFilePermissions.fromString("rwxr-xr-x"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void delete(Path folder) {
        try (Stream<Path> paths = Files.walk(folder)) {
            paths.sorted(Comparator.reverseOrder())
                    .forEach(path -> path.toFile().delete());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
