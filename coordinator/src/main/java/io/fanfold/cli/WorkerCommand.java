package io.fanfold.cli;

import io.fanfold.Worker;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "worker",
        description = "Runs export jobs, and nothing else.",
        footer = "%nExample:%n  fanfold worker --reference-url postgresql://app@ref/shop --export-dir /mnt/exports")
final class WorkerCommand implements Runnable {
    @Mixin
    private ClusterOptions cluster;

    @Mixin
    private ExportFolderOption exports;

    @Override
    public void run() {
        Lifetime.run(lifetime -> {
            Path folder = exports.orElse(Fanfold.DEFAULT_FOLDER);
            lifetime.atEnd(new Worker(cluster.open(), folder)::close);
            System.out.println("The worker is ready, and writes to " + folder);
        });
    }
}
