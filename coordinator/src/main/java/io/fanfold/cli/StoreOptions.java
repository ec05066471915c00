package io.fanfold.cli;

import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

final class StoreOptions {
    @Option(
            names = "--fdb-cluster-file",
            paramLabel = "FILE",
            description = "Keep the metadata in this FoundationDB, not in the reference database.")
    private @Nullable Path clusterFile;

    Optional<Path> clusterFile() {
        return Optional.ofNullable(clusterFile);
    }
}
