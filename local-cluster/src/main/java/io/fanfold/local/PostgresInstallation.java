package io.fanfold.local;

import static java.util.Objects.requireNonNull;

import io.fanfold.error.ErrorCode;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.tukaani.xz.XZInputStream;

/** A folder with PostgreSQL's server programs. */
public record PostgresInstallation(Path bin, int majorVersion) {
    private static final int OLDEST_VERSION = 15;
    private static final Pattern VERSION = Pattern.compile("\\(PostgreSQL\\) (\\d+)");

    /** The folder that the user named. */
    public static PostgresInstallation at(Path bin) {
        return probe(bin)
                .orElseThrow(() -> ErrorCode.MISCONFIGURED.error(bin
                        + " does not hold postgres, initdb and pg_ctl of PostgreSQL " + OLDEST_VERSION + " or later"));
    }

    /** The installations of this machine: those on the PATH first, then the newest. */
    static Stream<PostgresInstallation> onThisMachine() {
        Stream<Path> packaged = Stream.of("/usr/lib/postgresql", "/opt/homebrew/opt", "/usr/local/opt", "/usr")
                .map(File::new)
                .flatMap(parent -> Stream.ofNullable(parent.listFiles()).flatMap(Arrays::stream))
                .filter(folder -> folder.getName().matches("(postgresql@|pgsql-)?\\d+"))
                .sorted(Comparator.reverseOrder())
                .map(folder -> folder.toPath().resolve("bin"));
        return Stream.concat(Programs.searchPath(), packaged).flatMap(bin -> probe(bin).stream());
    }

    /** The binaries that ship with Fanfold, unpacked into {@code folder}. */
    public static PostgresInstallation bundled(Path folder) {
        Path complete = folder.resolve(".unpacked");
        String platform = (isMac() ? "darwin-" : "linux-")
                + (System.getProperty("os.arch").equals("aarch64") ? "arm_64" : "x86_64");
        try (InputStream archive = PostgresInstallation.class.getResourceAsStream("/postgres-" + platform + ".txz")) {
            if (archive == null) {
                throw ErrorCode.MISCONFIGURED
                        .error("This machine has no PostgreSQL " + OLDEST_VERSION + " or later")
                        .withHint("Install one, and name its bin folder with --pg-bin.");
            }
            if (!Files.exists(complete)) {
                unpack(archive, folder);
                Files.createFile(complete);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return at(folder.resolve("bin"));
    }

    static boolean isMac() {
        return System.getProperty("os.name").startsWith("Mac");
    }

    public String program(String name) {
        return bin.resolve(name).toString();
    }

    private static Optional<PostgresInstallation> probe(Path bin) {
        if (!Stream.of("postgres", "initdb", "pg_ctl").map(bin::resolve).allMatch(Files::isExecutable)) {
            return Optional.empty();
        }
        Path absolute;
        try {
            // A folder of links may lack the other programs.
            absolute = requireNonNull(bin.resolve("postgres").toRealPath().getParent());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Matcher version = VERSION.matcher(
                Programs.attempt(List.of(absolute.resolve("postgres").toString(), "--version"))
                        .output());
        int major = version.find() ? Integer.parseInt(version.group(1)) : 0;
        return major < OLDEST_VERSION ? Optional.empty() : Optional.of(new PostgresInstallation(absolute, major));
    }

    private static void unpack(InputStream archive, Path folder) throws IOException {
        TarArchiveInputStream entries = new TarArchiveInputStream(new XZInputStream(new BufferedInputStream(archive)));
        for (TarArchiveEntry entry = entries.getNextEntry(); entry != null; entry = entries.getNextEntry()) {
            if (entry.isDirectory()) {
                continue;
            }
            Path target = entry.resolveIn(folder);
            Files.createDirectories(requireNonNull(target.getParent()));
            Files.deleteIfExists(target);
            if (entry.isSymbolicLink()) {
                Files.createSymbolicLink(target, Path.of(entry.getLinkName()));
            } else {
                Files.copy(entries, target);
                Files.setPosixFilePermissions(target, PosixFilePermissions.fromString("rwxr-xr-x"));
            }
        }
    }
}
