package io.fanfold.local;

import io.fanfold.database.Parallel;
import io.fanfold.database.Passwords;
import io.fanfold.error.ErrorCode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** A folder of PostgreSQL servers that share an installation and a password. One process at a time may use it. */
public final class LocalServers implements AutoCloseable {
    private final Path folder;
    private final FileChannel lock;
    private final PostgresInstallation installation;
    private final ServerAccount account;
    private final String password;
    private final String settings;
    private final Map<String, LocalPostgres> servers = new ConcurrentHashMap<>();

    /**
     * @param bin the server programs; by default the machine's own, or else the bundled ones
     * @param settings further lines for each server's configuration
     */
    public LocalServers(Path folder, Optional<Path> bin, String settings) {
        try {
            this.folder = Files.createDirectories(folder).toRealPath();
            this.settings = settings;
            lock = FileChannel.open(folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (lock.tryLock() == null) {
                lock.close();
                throw ErrorCode.CONFLICT
                        .error("Another Fanfold process is using " + folder)
                        .withHint("Stop it, or give --data another folder.");
            }
            installation = chooseInstallation(bin);
            account = ServerAccount.choose(this.folder, installation);
            password = secret("password");
        } catch (IOException e) {
            throw ErrorCode.MISCONFIGURED
                    .error("Cannot use " + folder + " as the data folder")
                    .withDetails(e.toString());
        }
    }

    /** Starts the named servers side by side, creating those that are new. */
    public List<LocalPostgres> start(List<String> names) {
        List<LocalPostgres> started = names.stream()
                .map(name -> servers.computeIfAbsent(name, key -> new LocalPostgres(key, folder.resolve(key), this)))
                .toList();
        Parallel.each(started, LocalPostgres::start);
        return started;
    }

    public boolean exists(String name) {
        return Files.exists(folder.resolve(name).resolve("data"));
    }

    /** A random word that is kept in the folder, readable by its owner alone, and is the same after a restart. */
    public String secret(String name) {
        Path file = folder.resolve(name);
        try {
            if (!Files.exists(file)) {
                byte[] random = new byte[16];
                new SecureRandom().nextBytes(random);
                Path draft = Files.createTempFile(folder, name, "");
                Files.writeString(draft, HexFormat.of().formatHex(random), StandardOpenOption.SYNC);
                Files.move(draft, file);
            }
            return Files.readString(file).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The folder's password for its own servers, and the environment's for any other. */
    public Passwords passwords() {
        return url -> servers.values().stream()
                        .map(LocalPostgres::url)
                        .anyMatch(own -> own.host().equals(url.host()) && own.port() == url.port())
                ? Optional.of(password)
                : Passwords.fromEnvironment().of(url);
    }

    public String password() {
        return password;
    }

    public PostgresInstallation installation() {
        return installation;
    }

    ServerAccount account() {
        return account;
    }

    String settings() {
        // Before version 18, max_replication_slots also limits a server's subscriptions.
        return (installation.majorVersion() >= 18 ? "max_active_replication_origins = 80\n" : "") + settings;
    }

    @Override
    public void close() {
        Parallel.each(servers.values(), LocalPostgres::stop);
        try {
            lock.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Data opens only with the major version that wrote it, so the folder remembers that version. */
    private PostgresInstallation chooseInstallation(Optional<Path> bin) throws IOException {
        Path versionFile = folder.resolve("postgres-version");
        String written =
                Files.exists(versionFile) ? Files.readString(versionFile).strip() : "";
        Predicate<PostgresInstallation> fits =
                candidate -> written.isEmpty() || written.equals(Integer.toString(candidate.majorVersion()));
        PostgresInstallation chosen = bin.map(PostgresInstallation::at)
                .or(() -> PostgresInstallation.onThisMachine().filter(fits).findFirst())
                .orElseGet(() -> PostgresInstallation.bundled(folder.resolve("postgres")));
        if (!fits.test(chosen)) {
            throw ErrorCode.MISCONFIGURED
                    .error("The data in " + folder + " needs PostgreSQL " + written)
                    .withHint("Name that version's bin folder with --pg-bin.");
        }
        Files.writeString(versionFile, chosen.majorVersion() + "\n");
        return chosen;
    }
}
