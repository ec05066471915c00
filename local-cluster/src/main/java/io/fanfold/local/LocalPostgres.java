package io.fanfold.local;

import static io.fanfold.database.Quote.identifier;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One PostgreSQL server with a password and durable settings. It ends when the JVM that started it does. */
public final class LocalPostgres {
    private static final String USER = "fanfold";
    private static final String SETTINGS = """
            listen_addresses = '127.0.0.1'
            unix_socket_directories = ''
            max_connections = 300
            max_prepared_transactions = 300
            wal_level = logical
            max_wal_senders = 80
            max_replication_slots = 80
            max_logical_replication_workers = 80
            max_worker_processes = 96
            max_slot_wal_keep_size = '4GB'
            wal_retrieve_retry_interval = '100ms'
            """;

    private final String name;
    private final Path home;
    private final Path data;
    private final LocalServers servers;
    private volatile int port;
    private @Nullable Process watcher;

    LocalPostgres(String name, Path home, LocalServers servers) {
        this.name = name;
        this.home = home;
        this.data = home.resolve("data");
        this.servers = servers;
    }

    public DatabaseUrl url() {
        return new DatabaseUrl(USER, "127.0.0.1", port, "postgres");
    }

    /** The database of this name on the server, created with {@code options} if it is not there. */
    public DatabaseUrl database(String database, String options) {
        try (Session session = new Database(name, url(), servers.passwords()).connect()) {
            if (!session.test("SELECT true FROM pg_database WHERE datname = ?", database)) {
                session.execute("CREATE DATABASE " + identifier(database) + " " + options);
            }
        }
        return url().withDatabase(database);
    }

    public Path dataFolder() {
        return data;
    }

    /** Starts the server, on the port it had before if that is free. */
    public synchronized void start() {
        try {
            Files.createDirectories(home);
            if (!Files.exists(data)) {
                initialise();
            }
            stop();
            // No server runs here, so a PID in this file is dead or belongs to some other program by now.
            Files.deleteIfExists(data.resolve("postmaster.pid"));
            Path portFile = home.resolve("port");
            int previous = Files.exists(portFile)
                    ? Integer.parseInt(Files.readString(portFile).strip())
                    : 0;
            port = previous != 0 && Ports.isFree(previous) ? previous : Ports.free();
            if (port != previous) {
                Files.writeString(portFile, port + "\n");
            }
            Files.writeString(data.resolve("fanfold.conf"), SETTINGS + servers.settings() + "\nport = " + port + "\n");
            servers.account().own(home);
            Path log = home.resolve("postgresql.log");
            Programs.Outcome outcome = Programs.attempt(control("start", "-t", "600", "-l", log.toString()));
            if (outcome.exitCode() != 0) {
                throw ErrorCode.MISCONFIGURED
                        .error("PostgreSQL did not start for " + name)
                        .withDetails(outcome.output())
                        .withHint("Its log is " + log);
            }
            watcher = Programs.signalOnExit(postmaster().orElseThrow().pid(), "INT");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Shuts the server down cleanly, also one that an earlier process left running. */
    public synchronized void stop() {
        if (postmaster().isPresent()) {
            thaw();
            // A clean shutdown waits for subscribers, and one of them may be frozen.
            if (Programs.attempt(control("stop", "-m", "fast", "-t", "20")).exitCode() != 0) {
                Programs.attempt(control("stop", "-m", "immediate"));
            }
        }
        dismissWatcher();
    }

    /** {@code kill -9} for every process of the server. */
    public synchronized void kill() {
        freeze();
        List<ProcessHandle> processes = processes().toList();
        processes.forEach(ProcessHandle::destroyForcibly);
        dismissWatcher();
        while (processes.stream().anyMatch(process -> process.info().command().isPresent()) || !Ports.isFree(port)) {
            LockSupport.parkNanos(5_000_000);
        }
    }

    /** {@code kill -9} for one backend. The postmaster stays, ends all others, and then recovers as after a crash. */
    public synchronized void killBackend() {
        try (Session session = new Database(name, url(), servers.passwords()).connect()) {
            long backend = session.number("SELECT pg_backend_pid()");
            List<ProcessHandle> children =
                    postmaster().orElseThrow().descendants().toList();
            children.stream().filter(child -> child.pid() == backend).forEach(ProcessHandle::destroyForcibly);
            while (children.stream().anyMatch(ProcessHandle::isAlive)) {
                LockSupport.parkNanos(5_000_000);
            }
        }
    }

    /** Stops every process of the server without closing its sockets, as a hung machine would. */
    public void freeze() {
        Programs.signal("STOP", postmaster().stream());
        Programs.signal("STOP", processes());
    }

    public void thaw() {
        Programs.signal("CONT", processes());
    }

    private void initialise() throws IOException {
        // A kill may leave a half-made folder, so the final name appears only once initdb is through.
        Path draft = Files.createTempDirectory(home, "initdb");
        Path passwordFile = Files.writeString(Files.createTempFile(home, "password", ""), servers.password());
        servers.account().own(home);
        try {
            Programs.run(
                    "create a database server in " + home,
                    servers.account()
                            .command(
                                    servers.installation().program("initdb"),
                                    "--pgdata=" + draft,
                                    "--username=" + USER,
                                    "--pwfile=" + passwordFile,
                                    "--auth=scram-sha-256",
                                    "--encoding=UTF8",
                                    "--locale=C",
                                    "--lc-ctype=" + (PostgresInstallation.isMac() ? "en_US.UTF-8" : "C.UTF-8")));
        } finally {
            Files.delete(passwordFile);
        }
        Files.writeString(draft.resolve("postgresql.conf"), "include 'fanfold.conf'\n", StandardOpenOption.APPEND);
        Files.move(draft, data);
    }

    private void dismissWatcher() {
        if (watcher != null) {
            watcher.destroyForcibly();
            watcher = null;
        }
    }

    private List<String> control(String... arguments) {
        List<String> command = new ArrayList<>(
                servers.account().command(servers.installation().program("pg_ctl"), "-w", "-D", data.toString()));
        command.addAll(List.of(arguments));
        return command;
    }

    private Stream<ProcessHandle> processes() {
        return postmaster().stream().flatMap(parent -> Stream.concat(Stream.of(parent), parent.descendants()));
    }

    private Optional<ProcessHandle> postmaster() {
        try (Stream<String> lines = Files.lines(data.resolve("postmaster.pid"))) {
            return lines.findFirst()
                    .filter(line -> line.matches("\\d+"))
                    .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)))
                    .filter(process -> process.info().commandLine().orElse("").contains(data.toString()));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
