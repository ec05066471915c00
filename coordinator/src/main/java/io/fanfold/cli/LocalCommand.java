package io.fanfold.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.schema.SchemaFolder;
import java.net.URLEncoder;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "local",
        description = "Serves your own schema from PostgreSQL servers on this machine. The data outlives a restart.",
        footer = "%nExample:%n  fanfold local --schema my-schema --shards 2")
final class LocalCommand implements Runnable {
    @Option(
            names = "--schema",
            required = true,
            paramLabel = "DIR",
            description = "The folder with fanfold.yaml and the SQL files.")
    private Path schema;

    @Mixin
    private LocalCluster cluster;

    @Override
    public void run() {
        cluster.run(
                SchemaFolder.read(schema),
                "local-" + schema.toAbsolutePath().normalize().getFileName(),
                joined -> {},
                catalog -> catalog.sharded().stream()
                        .limit(3)
                        .map(table -> "/v1/feeds/"
                                + URLEncoder.encode(table.name(), UTF_8).replace("+", "%20") + "?page=1&size=20")
                        .toList());
    }
}
