package io.fanfold.cli;

import io.fanfold.error.ErrorCode;
import io.fanfold.lifecycle.StoreMove;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "metadata", description = "Works on the metadata store.", footer = "")
final class MetadataCommand {
    @Command(
            name = "move",
            description = "Moves a running cluster's metadata from the reference database to FoundationDB.",
            footer =
                    "%nExample:%n  fanfold metadata move --reference-url postgresql://app@ref/shop --fdb-cluster-file fdb.cluster")
    void move(@Mixin ClusterOptions cluster) {
        Path clusterFile = cluster.clusterFile()
                .orElseThrow(() ->
                        ErrorCode.MISCONFIGURED.error("Name the FoundationDB to move to with --fdb-cluster-file"));
        long keys = StoreMove.run(cluster.reference(), clusterFile, System.out::println);
        System.out.println("Moved " + keys + " keys. Now restart each coordinator and worker with --fdb-cluster-file.");
    }
}
