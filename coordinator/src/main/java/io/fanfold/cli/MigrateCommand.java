package io.fanfold.cli;

import io.fanfold.lifecycle.ClusterMigration;
import io.fanfold.schema.SchemaFolder;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "migrate",
        description = "Runs a schema folder's migrations on the reference database and every shard.",
        footer = "%nExample:%n  fanfold migrate --schema examples/shop --reference-url postgresql://app@ref/shop")
final class MigrateCommand implements Runnable {
    @Option(
            names = "--schema",
            required = true,
            paramLabel = "DIR",
            description = "The folder with fanfold.yaml and the SQL files.")
    private Path schema;

    @Mixin
    private ClusterOptions cluster;

    @Override
    public void run() {
        ClusterMigration.run(
                cluster.reference(), cluster.clusterFile(), SchemaFolder.read(schema), System.out::println);
    }
}
