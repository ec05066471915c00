package io.fanfold.topology;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.MetadataStores;
import io.fanfold.replication.Slot;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.SystemSchema;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** The reference database and the metadata store of one cluster, from which everything else is found. */
public record Cluster(UUID id, Database reference, MetadataStore store) implements AutoCloseable {
    public static Cluster open(Database reference, Optional<Path> fdbClusterFile) {
        UUID id;
        try (Session session = reference.connect()) {
            id = identify(session, reference.url());
        }
        Cluster cluster = new Cluster(id, reference, MetadataStores.open(reference, fdbClusterFile));
        try {
            cluster.map();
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
        return new Database("shard " + shard.name(), DatabaseUrl.parse(shard.url()), reference.passwords());
    }

    public SystemSchema.Identity identity(int seed) {
        return new SystemSchema.Identity(id, seed);
    }

    /** A session on the shard, checked to be that shard. */
    public Session connect(Shard shard) {
        return identity(shard.seed()).connect(database(shard));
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
