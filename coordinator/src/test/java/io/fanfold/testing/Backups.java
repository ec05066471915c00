package io.fanfold.testing;

import static io.fanfold.database.Quote.literal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.local.LocalPostgres;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;

/**
 * Backs up, restores and fails over a test's {@linkplain TestServers#newServers own servers}, with PostgreSQL's tools.
 * A test that calls it is skipped where those are missing.
 */
public final class Backups {
    private Backups() {}

    /** A physical backup. Each restore kills the server, and returns when it takes writes again, at the same URL. */
    public record Backup(LocalPostgres server, Path folder) {
        /** To the moment of the backup. */
        public void restore() {
            replaceData();
            server.start();
        }

        /** With all WAL that the server has written since, so that no commit is lost. */
        public void restoreToLatest() {
            restoreToLatest(Duration.ZERO);
        }

        /** @param fetch how long the archive takes for each file, during which the server already takes reads */
        public void restoreToLatest(Duration fetch) {
            recover("", fetch);
        }

        /** With the WAL up to the point that {@code pg_create_restore_point} gave this name. */
        public void restoreTo(String restorePoint) {
            recover(restorePoint, Duration.ZERO);
        }

        private void recover(String restorePoint, Duration fetch) {
            Path archive = replaceData().resolve("pg_wal");
            String command = "sleep " + fetch.toMillis() / 1000.0 + "; cp \"" + archive + "/%f\" \"%p\"";
            configure(server, """
                    restore_command = %s
                    recovery_target_name = %s
                    recovery_target_action = promote
                    """.formatted(literal(command), literal(restorePoint)));
            append(server.dataFolder().resolve("recovery.signal"), "");
            server.start();
            awaitWritable(server);
        }

        /** Returns where the old data is now. */
        private Path replaceData() {
            server.kill();
            Path old = setAside(server);
            run("cp", "-a", folder.toString(), server.dataFolder().toString());
            return old;
        }
    }

    /** A streaming standby, which takes reads at a URL of its own. The test stops its server. */
    public record Standby(LocalPostgres primary, LocalPostgres server) {
        /** Waits until it has all that the primary has written, and then cuts it off. */
        public void fallBehind() {
            String written = text(primary, "SELECT pg_current_wal_flush_lsn()");
            awaitTrue(server, "SELECT pg_last_wal_replay_lsn() >= " + literal(written));
            text(server, "ALTER SYSTEM SET primary_conninfo = ''");
            text(server, "SELECT pg_reload_conf()");
            awaitTrue(server, "SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)");
        }

        /** Leaves the primary as it is. */
        public LocalPostgres promote() {
            text(server, "SELECT pg_promote()");
            awaitWritable(server);
            return server;
        }
    }

    /** A logical backup of one database, also of the shared server, without its subscription. */
    public record Dump(Path file) {
        public void restoreInto(DatabaseUrl empty) {
            run(TestServers.clientProgram("pg_restore"), "--exit-on-error", "--dbname=" + empty, file.toString());
        }
    }

    public static Backup take(LocalPostgres server) {
        // The server's own WAL folder stands in for an archive.
        text(server, "ALTER SYSTEM SET wal_keep_size = '2GB'");
        text(server, "SELECT pg_reload_conf()");
        Path folder = TestServers.newPath();
        baseBackup(server, folder);
        return new Backup(server, folder);
    }

    public static Standby standby(LocalPostgres primary) {
        TestServers.clientProgram("pg_basebackup");
        LocalPostgres server = TestServers.newServers(1).get(0);
        server.kill();
        setAside(server);
        baseBackup(primary, server.dataFolder(), "--write-recovery-conf");
        configure(server, "restore_command = ''\nrecovery_target_name = ''\n");
        server.start();
        return new Standby(primary, server);
    }

    public static Dump dump(DatabaseUrl database) {
        Path file = TestServers.newPath();
        run(
                TestServers.clientProgram("pg_dump"),
                "--format=custom",
                "--no-subscriptions",
                "--file=" + file,
                "--dbname=" + database);
        return new Dump(file);
    }

    /** Waits for the end of any recovery. */
    public static void awaitWritable(LocalPostgres server) {
        awaitTrue(server, "SELECT NOT pg_is_in_recovery()");
    }

    private static void baseBackup(LocalPostgres server, Path folder, String... options) {
        ProcessBuilder command = new ProcessBuilder(
                TestServers.clientProgram("pg_basebackup"),
                "--checkpoint=fast",
                "--no-sync",
                "--no-manifest",
                "--dbname=" + server.url(),
                "--pgdata=" + folder);
        command.command().addAll(List.of(options));
        run(command);
    }

    private static Path setAside(LocalPostgres server) {
        try {
            return Files.move(server.dataFolder(), TestServers.newPath());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void configure(LocalPostgres server, String settings) {
        append(server.dataFolder().resolve("postgresql.auto.conf"), settings);
    }

    private static void append(Path file, String text) {
        try {
            Files.writeString(file, text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void awaitTrue(LocalPostgres server, String query) {
        await(query)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(90))
                .ignoreException(FanfoldException.class)
                .until(() -> text(server, query).equals("t"));
    }

    /** The statement's values, if it has any. */
    private static String text(LocalPostgres server, String sql) {
        try (Session session = TestServers.database(server.url()).connect()) {
            return String.join(",", session.texts(sql));
        }
    }

    private static void run(String... command) {
        run(new ProcessBuilder(command));
    }

    private static void run(ProcessBuilder command) {
        command.redirectErrorStream(true).environment().put("PGPASSWORD", TestServers.password());
        try {
            Process process = command.start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            assertThat(process.onExit().join().exitValue()).as(output).isZero();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
