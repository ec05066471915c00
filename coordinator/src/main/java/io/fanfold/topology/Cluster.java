package io.fanfold.topology;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.database.SessionSettings;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.MetadataStores;
import io.fanfold.replication.Slot;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.SystemSchema;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The reference database and the metadata store of one cluster, from which everything else is found. */
public record Cluster(UUID id, Database reference, MetadataStore store) implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    public static Cluster open(Database reference, Optional<Path> fdbClusterFile) {
        UUID id;
        Database configured;
        boolean current;
        try (Session session = reference.connect()) {
            id = identify(session, reference.url());
            configured = reference.with(SessionSettings.of(session));
            current = SystemSchema.isCurrent(session);
            Upgrade.run(session);
        }
        Cluster cluster = new Cluster(id, configured, MetadataStores.open(configured, fdbClusterFile));
        try {
            List<Shard> shards = cluster.map().serving();
            if (!current) {
                // Connecting upgrades a shard. The keeper sees to those that are down.
                cluster.askReachable(shards, Session::label);
            }
            return cluster;
        } catch (FanfoldException e) {
            cluster.close();
            throw e;
        }
    }

    /** The cluster that the session's database is the reference database of. */
    public static UUID identify(Session session, DatabaseUrl url) {
        SystemSchema.Identity identity = SystemSchema.identity(session)
                .orElseThrow(() -> ErrorCode.MISCONFIGURED
                        .error(url + " is not the reference database of a cluster")
                        .withHint("Run fanfold migrate on it first."));
        if (identity.seed() != SystemSchema.REFERENCE_SEED) {
            throw ErrorCode.MISCONFIGURED.error(url + " is a shard, not the reference database");
        }
        return identity.cluster();
    }

    public ShardMap map() {
        return store.run(ShardMapLayer::read);
    }

    public ShardMap update(MapChange.Type type, Function<ShardMap, Optional<Shard>> edit) {
        UUID changeId = UUID.randomUUID();
        return store.run(transaction -> ShardMapLayer.update(transaction, changeId, type, edit));
    }

    public ShardMap change(String shard, UnaryOperator<Shard> edit) {
        return update(MapChange.Type.SHARD_CHANGED, map -> Optional.of(edit.apply(map.shard(shard))));
    }

    public Database database(Shard shard) {
        return new Database(
                "shard " + shard.name(), DatabaseUrl.parse(shard.url()), reference.passwords(), reference.settings());
    }

    public SystemSchema.Identity identity(int seed) {
        return new SystemSchema.Identity(id, seed);
    }

    /** A session on the shard, which is checked to be that shard, and brought to today's format. */
    public Session connect(Shard shard) {
        return upgraded(identity(shard.seed()).connect(database(shard)));
    }

    /** The answer of each of the shards that gives one within a few seconds. */
    public <T> Map<Shard, T> askReachable(List<Shard> shards, Function<Session, T> question) {
        Map<Shard, T> answers = new ConcurrentSkipListMap<>(Comparator.comparingInt(Shard::seed));
        Parallel.each(shards, shard -> {
            try (Session session = connectBriefly(shard)) {
                answers.put(shard, question.apply(session));
            } catch (FanfoldException e) {
                LOG.debug("Shard {} gives no answer", shard.name(), e);
            }
        });
        return answers;
    }

    /** Tells the reference database and every serving shard of the map, or fails. */
    public void announce(Session reference, ShardMap map) {
        MapCopy.announce(reference, map);
        Parallel.each(map.serving(), shard -> {
            try (Session session = connectBriefly(shard)) {
                MapCopy.announce(session, map);
            }
        });
    }

    /** Puts a map that the databases have kept into the store, if that has an older one. Returns the store's map. */
    public ShardMap restore(ShardMap known) {
        ShardMap stored = map();
        if (stored.header().version() >= known.header().version()) {
            return stored;
        }
        LOG.warn(
                "The store has lost changes of the shard map, and gets version {} back",
                known.header().version());
        MetadataStores.skipLostVersions(reference);
        return store.run(transaction -> ShardMapLayer.restore(transaction, known));
    }

    /** For a reference database that has been restored to an earlier format. */
    public void upgradeReference() {
        upgraded(reference.connect()).close();
    }

    private Session connectBriefly(Shard shard) {
        return upgraded(identity(shard.seed()).connect(database(shard), PATIENCE));
    }

    private static Session upgraded(Session session) {
        try {
            Upgrade.run(session);
            return session;
        } catch (FanfoldException e) {
            session.close();
            throw e;
        }
    }

    public Subscription subscription(Shard shard) {
        DatabaseUrl source = shard.referenceUrl() == null ? reference.url() : DatabaseUrl.parse(shard.referenceUrl());
        return new Subscription(reference, database(shard), identity(shard.seed()), source);
    }

    public String slotName(int seed) {
        return Slot.nameFor(identity(seed));
    }

    @Override
    public void close() {
        store.close();
    }
}
