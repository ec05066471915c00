package io.fanfold.export;

import io.fanfold.metadata.MetadataStore;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/**
 * Where one cluster's files are. Each try of a job has a file of its own, and only the job's record says which one
 * counts. So a partial file is never served, and a worker that has lost its job cannot overwrite its successor's.
 */
public record ExportFolder(Path root, UUID cluster) {
    private static final Pattern NAME = Pattern.compile("([\\p{XDigit}-]{36})\\.[\\p{XDigit}-]{36}\\..*");

    Path file(Job job) {
        return folder().resolve(job.id() + "." + job.claim() + "."
                + job.request().format().extension());
    }

    /** Other users of the machine cannot look into a folder that is made here. */
    Path create(Job job) throws IOException {
        Files.createDirectories(
                root, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwxrwx---")));
        Files.createDirectories(
                folder(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwxrwx---")));
        return file(job);
    }

    /** Deletes the files that no job counts on. */
    void sweep(MetadataStore store) {
        File[] files = Objects.requireNonNullElse(folder().toFile().listFiles(), new File[0]);
        for (File file : files) {
            Matcher name = NAME.matcher(file.getName());
            if (name.matches()
                    && store.run(transaction -> ExportQueue.find(transaction, UUID.fromString(name.group(1))))
                            .filter(job -> (job.state() == Job.State.RUNNING || job.state() == Job.State.DONE)
                                    && file.toPath()
                                            .toString()
                                            .startsWith(file(job).toString()))
                            .isEmpty()) {
                delete(file.toPath());
            }
        }
    }

    static void delete(Path file) {
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            LoggerFactory.getLogger(ExportFolder.class).warn("Cannot delete {}: {}", file, e.toString());
        }
    }

    private Path folder() {
        return root.resolve(cluster.toString());
    }
}
