package io.fanfold.cli;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Passwords;
import io.fanfold.topology.Cluster;
import java.nio.file.Path;
import java.util.Optional;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** How a command finds the cluster's databases. */
final class ClusterOptions {
    @Option(
            names = "--reference-url",
            required = true,
            paramLabel = "URL",
            description =
                    "The reference database, as postgresql://user@host:port/db. Passwords come from PGPASSWORD or a pgpass file.")
    private String referenceUrl;

    @Mixin
    private StoreOptions store;

    Database reference() {
        return reference(referenceUrl);
    }

    static Database reference(String referenceUrl) {
        return new Database(Database.REFERENCE_LABEL, DatabaseUrl.parse(referenceUrl), Passwords.fromEnvironment());
    }

    Optional<Path> clusterFile() {
        return store.clusterFile();
    }

    Cluster open() {
        return Cluster.open(reference(), clusterFile());
    }
}
