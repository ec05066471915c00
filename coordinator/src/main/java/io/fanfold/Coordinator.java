package io.fanfold;

import io.fanfold.background.Repeater;
import io.fanfold.export.ExportFolder;
import io.fanfold.export.ExportWorker;
import io.fanfold.export.Exports;
import io.fanfold.fanout.Allowances;
import io.fanfold.http.ChangeApi;
import io.fanfold.http.Console;
import io.fanfold.http.ExportApi;
import io.fanfold.http.FeedApi;
import io.fanfold.http.HttpServer;
import io.fanfold.http.IdApi;
import io.fanfold.http.Metrics;
import io.fanfold.http.OpenApi;
import io.fanfold.http.ProbeApi;
import io.fanfold.http.RestReadApi;
import io.fanfold.http.RestWriteApi;
import io.fanfold.http.Router;
import io.fanfold.http.ShardApi;
import io.fanfold.http.ShardViews;
import io.fanfold.ids.IdSupply;
import io.fanfold.lifecycle.Keeper;
import io.fanfold.lifecycle.ShardAdmin;
import io.fanfold.metadata.FeedCollector;
import io.fanfold.placement.Placement;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Topology;
import io.fanfold.write.Recovery;
import io.fanfold.write.Writes;
import java.nio.file.Path;
import java.time.Duration;

/** One running coordinator: all its parts, wired together and closed in reverse. */
public final class Coordinator implements AutoCloseable {
    private final Parts parts = new Parts();
    private final Topology topology;
    private final HttpServer server;

    public record Settings(
            HttpServer.Settings http,
            int poolSize,
            Duration requestTimeout,
            Placement.Policy placement,
            Duration changeHistory,
            long mostRetainedWalBytes,
            Path exportFolder,
            boolean exportWorker) {}

    /** Starts serving. The coordinator takes the cluster over, and closes it. */
    public Coordinator(Cluster cluster, Settings settings) {
        parts.own(cluster);
        try {
            Allowances allowances = parts.allowances(settings.requestTimeout());
            topology = parts.own(new Topology(cluster, settings.poolSize(), allowances));
            Placement placement = parts.own(new Placement(settings.placement(), topology, allowances));
            IdSupply ids = parts.own(new IdSupply(cluster.store(), topology, placement, allowances));
            Recovery recovery = parts.own(new Recovery(cluster.store(), topology, allowances));
            Keeper keeper = parts.own(new Keeper(cluster, topology, allowances, settings.mostRetainedWalBytes()));
            parts.own(Repeater.start(
                    "feed collector",
                    FeedCollector.POLL_INTERVAL,
                    new FeedCollector(cluster.store(), settings.changeHistory())::poll));
            Metrics metrics = new Metrics(topology, keeper);
            Router router = new Router(settings.http(), allowances, metrics);
            metrics.addTo(router);
            Console.addTo(router);
            new OpenApi(topology).addTo(router);
            new ProbeApi(topology).addTo(router);
            new FeedApi(topology).addTo(router);
            new RestReadApi(topology).addTo(router);
            new RestWriteApi(topology, new Writes(cluster, topology, placement, ids, recovery)).addTo(router);
            new IdApi(topology, ids).addTo(router);
            ExportFolder folder = new ExportFolder(settings.exportFolder(), cluster.id());
            new ExportApi(new Exports(cluster.store(), topology, folder)).addTo(router);
            if (settings.exportWorker()) {
                parts.own(new ExportWorker(cluster.store(), topology, allowances, folder));
            }
            ShardViews shards = new ShardViews(topology, placement, keeper);
            new ShardApi(new ShardAdmin(cluster), topology, shards).addTo(router);
            ChangeApi changes = new ChangeApi(cluster.store(), shards);
            changes.addTo(router);
            server = parts.own(new HttpServer(settings.http(), router));
            parts.own(changes);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    public int port() {
        return server.port();
    }

    public Topology topology() {
        return topology;
    }

    @Override
    public void close() {
        parts.close();
    }
}
