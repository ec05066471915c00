package io.fanfold;

import io.fanfold.background.Repeater;
import io.fanfold.fanout.Allowances;
import io.fanfold.http.ChangeApi;
import io.fanfold.http.FeedApi;
import io.fanfold.http.HttpServer;
import io.fanfold.http.IdApi;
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
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One running coordinator: all its parts, wired together and closed in reverse. */
public final class Coordinator implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);
    /** Rows take several times their size on the wire once they are parsed and rendered. */
    private static final int HEAP_PER_ROW_BYTE = 6;

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final Topology topology;
    private final HttpServer server;

    public record Settings(
            HttpServer.Settings http,
            int poolSize,
            Duration requestTimeout,
            Placement.Policy placement,
            Duration changeHistory,
            long mostRetainedWalBytes) {}

    /** Starts serving. The coordinator takes the cluster over, and closes it. */
    public Coordinator(Cluster cluster, Settings settings) {
        own(cluster);
        try {
            Allowances allowances = own(new Allowances(settings.requestTimeout(), Runtime.getRuntime().maxMemory() / HEAP_PER_ROW_BYTE));
            topology = own(new Topology(cluster, settings.poolSize(), allowances));
            Placement placement = own(new Placement(settings.placement(), topology, allowances));
            IdSupply ids = own(new IdSupply(cluster.store(), topology, placement, allowances));
            Recovery recovery = own(new Recovery(cluster.store(), topology, allowances));
            Keeper keeper = own(new Keeper(cluster, topology, allowances, settings.mostRetainedWalBytes()));
            own(Repeater.start("feed collector", FeedCollector.POLL_INTERVAL, new FeedCollector(cluster.store(), settings.changeHistory())::poll));
            Router router = new Router(settings.http().tokens(), allowances);
            new ProbeApi(topology).addTo(router);
            new FeedApi(topology).addTo(router);
            new RestReadApi(topology).addTo(router);
            new RestWriteApi(topology, new Writes(cluster, topology, placement, ids, recovery)).addTo(router);
            new IdApi(topology, ids).addTo(router);
            ShardViews shards = new ShardViews(topology, placement, keeper);
            new ShardApi(new ShardAdmin(cluster), topology, shards).addTo(router);
            ChangeApi changes = new ChangeApi(cluster.store(), shards);
            changes.addTo(router);
            server = own(new HttpServer(settings.http(), router));
            own(changes);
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
    public synchronized void close() {
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("A part did not close cleanly", e);
            }
        }
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }
}
