package io.fanfold;

import io.fanfold.export.ExportFolder;
import io.fanfold.export.ExportWorker;
import io.fanfold.fanout.Allowances;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Topology;
import java.nio.file.Path;
import java.time.Duration;

/** A process that only runs export jobs. */
public final class Worker implements AutoCloseable {
    private final Parts parts = new Parts();

    /** Starts working. The worker takes the cluster over, and closes it. */
    public Worker(Cluster cluster, Path exportFolder) {
        parts.own(cluster);
        try {
            Allowances allowances = parts.allowances(Duration.ofSeconds(30));
            Topology topology = parts.own(new Topology(cluster, 1, allowances));
            parts.own(new ExportWorker(
                    cluster.store(), topology, allowances, new ExportFolder(exportFolder, cluster.id())));
        } catch (RuntimeException e) {
            parts.close();
            throw e;
        }
    }

    @Override
    public void close() {
        parts.close();
    }
}
