package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.metadata.MetadataStores;
import io.fanfold.topology.Cluster;
import java.nio.file.Path;
import java.util.function.Consumer;

/** {@code fanfold metadata move}, at a moment when no migration or join is under way. */
public final class StoreMove {
    private StoreMove() {}

    /** Returns how many keys were moved. */
    public static long run(Database reference, Path fdbClusterFile, Consumer<String> report) {
        try (Session lock = Locks.schema(reference, report)) {
            Cluster.identify(lock, reference.url());
            return MetadataStores.move(reference, fdbClusterFile);
        }
    }
}
