package io.fanfold.cli;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

final class ExportFolderOption {
    @Option(
            names = "--export-dir",
            paramLabel = "DIR",
            description =
                    "Where export files go. All coordinators and workers of a cluster must share it. Default: .fanfold/exports.")
    private @Nullable Path folder;

    Path orElse(Path parent) {
        return (folder == null ? parent.resolve("exports") : folder).toAbsolutePath();
    }
}
