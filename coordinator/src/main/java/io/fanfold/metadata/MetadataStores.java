package io.fanfold.metadata;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.database.Database;
import io.fanfold.database.Resource;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Creates, opens and moves a cluster's store. The reference database records which store is the right one. */
public final class MetadataStores {
    private static final String POSTGRESQL = "postgresql";
    private static final String FOUNDATIONDB = "foundationdb";
    private static final int MOVE_PAGE_KEYS = 50;

    private MetadataStores() {}

    private record Binding(UUID id, String kind) {
        static Binding read(Session reference) {
            return reference
                    .list(
                            "SELECT id, kind FROM _fanfold.store",
                            row -> new Binding(UUID.fromString(row.getString(1)), row.getString(2)))
                    .get(0);
        }
    }

    /** Call within the transaction that sets up the reference database. */
    public static void create(Session reference, Optional<Path> clusterFile) {
        UUID id = UUID.randomUUID();
        clusterFile.ifPresent(file -> {
            try (FoundationDbStore store = new FoundationDbStore(file, id)) {
                store.createDirectory();
            }
        });
        reference.execute(Resource.read(MetadataStores.class, "store.sql"));
        reference.update(
                "INSERT INTO _fanfold.store (id, kind) VALUES (?, ?)",
                id,
                clusterFile.isPresent() ? FOUNDATIONDB : POSTGRESQL);
    }

    /** Refuses the wrong kind of store at once, and the wrong FoundationDB in the first transaction. */
    public static MetadataStore open(Database reference, Optional<Path> clusterFile) {
        Binding binding;
        try (Session session = reference.connect()) {
            binding = Binding.read(session);
        }
        if (binding.kind().equals(FOUNDATIONDB)) {
            return new FoundationDbStore(
                    clusterFile.orElseThrow(() -> ErrorCode.MISCONFIGURED
                            .error("This cluster keeps its metadata in FoundationDB")
                            .withHint("Name its cluster file with --fdb-cluster-file.")),
                    binding.id());
        } else if (clusterFile.isPresent()) {
            throw ErrorCode.MISCONFIGURED
                    .error("This cluster keeps its metadata in the reference database, not in FoundationDB")
                    .withHint("Leave --fdb-cluster-file out, or run fanfold metadata move first.");
        }
        return new PostgresStore(reference, binding.id());
    }

    /**
     * Closes the reference database's store to writes, copies all but the feed's history, and then names the copy as
     * the cluster's store. A run that was killed can be repeated.
     *
     * @return how many keys were copied
     */
    public static long move(Database reference, Path clusterFile) {
        try (Session session = reference.connect()) {
            Binding old = Binding.read(session);
            if (old.kind().equals(FOUNDATIONDB)) {
                throw ErrorCode.CONFLICT.error("This cluster's metadata is in FoundationDB already");
            }
            try (MetadataStore source = new PostgresStore(reference, old.id());
                    FoundationDbStore target = new FoundationDbStore(clusterFile, UUID.randomUUID())) {
                target.createDirectory();
                session.execute("UPDATE _fanfold.store SET kind = 'moving'");
                try {
                    long copied = copy(source, target);
                    session.update(
                            "UPDATE _fanfold.store SET kind = ?, id = ?; NOTIFY fanfold_metadata",
                            FOUNDATIONDB,
                            target.id());
                    return copied;
                } finally {
                    session.update("UPDATE _fanfold.store SET kind = ? WHERE kind = 'moving'", POSTGRESQL);
                }
            }
        }
    }

    /** After a restore, keeps new changes from sorting before the lost ones, whose cursors readers may hold. */
    public static void skipLostVersions(Database reference) {
        try (Session session = reference.connect(MetadataStore.TIMEOUT)) {
            session.execute("UPDATE _fanfold.store SET version = version + (1::bigint << 40)");
        }
    }

    static FanfoldException unavailable(Throwable cause) {
        return ErrorCode.STORE_UNAVAILABLE
                .error("The metadata store is unavailable")
                .withDetails(cause.getMessage())
                .causedBy(cause);
    }

    private static long copy(MetadataStore source, MetadataStore target) {
        long copied = 0;
        Tuple position = new Tuple();
        while (true) {
            Tuple after = position;
            List<Map.Entry<Tuple, byte[]>> page = source.run(transaction -> {
                Subspace root = transaction.keys().root();
                return transaction.read(Span.of(root).after(root.pack(after)).first(MOVE_PAGE_KEYS)).stream()
                        .map(pair -> Map.entry(root.unpack(pair.getKey()), pair.getValue()))
                        .toList();
            });
            if (page.isEmpty()) {
                return copied;
            }
            copied += target.run(transaction -> {
                Keys keys = transaction.keys();
                List<KeyValue> kept = page.stream()
                        .map(entry -> new KeyValue(keys.root().pack(entry.getKey()), entry.getValue()))
                        .filter(pair -> !keys.feed().contains(pair.getKey()))
                        .toList();
                kept.forEach(pair -> transaction.set(pair.getKey(), pair.getValue()));
                return kept.size();
            });
            position = page.get(page.size() - 1).getKey();
        }
    }
}
