package io.fanfold.local;

import io.fanfold.error.ErrorCode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A single FoundationDB server from the PATH, with its data on disk. It ends when the JVM that started it does. */
public final class LocalFoundationDb implements AutoCloseable {
    private final Path folder;
    private final int port = Ports.free();
    private Process server;
    private Process watcher;

    /** Starts a new, empty database in {@code folder}. */
    public LocalFoundationDb(Path folder) {
        this.folder = folder.toAbsolutePath();
        try {
            Files.createDirectories(folder);
            Files.writeString(clusterFile(), "fanfold:local@127.0.0.1:" + port + "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server = launch();
        watcher = Programs.signalOnExit(server.pid(), "KILL");
        Programs.run(
                "configure FoundationDB",
                List.of(
                        program("fdbcli"),
                        "-C",
                        clusterFile().toString(),
                        "--timeout",
                        "60",
                        "--exec",
                        "configure new single ssd; getversion"));
    }

    public static boolean isInstalled() {
        return find("fdbserver").isPresent();
    }

    public Path clusterFile() {
        return folder.resolve("fdb.cluster");
    }

    /** Kills the server and starts it again on its data. */
    public void restart() {
        close();
        server = launch();
        watcher = Programs.signalOnExit(server.pid(), "KILL");
    }

    public void freeze() {
        Programs.signal("STOP", Stream.of(server.toHandle()));
    }

    public void thaw() {
        Programs.signal("CONT", Stream.of(server.toHandle()));
    }

    @Override
    public void close() {
        watcher.destroyForcibly();
        server.destroyForcibly().onExit().join();
    }

    private Process launch() {
        try {
            return new ProcessBuilder(
                            program("fdbserver"),
                            "-p",
                            "127.0.0.1:" + port,
                            "-C",
                            clusterFile().toString(),
                            "-d",
                            folder.resolve("data").toString(),
                            "-L",
                            folder.toString())
                    .redirectErrorStream(true)
                    .redirectOutput(folder.resolve("fdbserver.log").toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String program(String name) {
        return find(name)
                .orElseThrow(() -> ErrorCode.MISCONFIGURED
                        .error(name + " is not on the PATH")
                        .withHint("Install FoundationDB 7.3, server and clients."));
    }

    private static Optional<String> find(String name) {
        return Programs.searchPath()
                .map(bin -> bin.resolve(name))
                .filter(Files::isExecutable)
                .map(path -> path.toAbsolutePath().toString())
                .findFirst();
    }
}
