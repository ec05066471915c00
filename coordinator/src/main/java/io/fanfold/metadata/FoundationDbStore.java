package io.fanfold.metadata;

import com.apple.foundationdb.Database;
import com.apple.foundationdb.FDB;
import com.apple.foundationdb.FDBException;
import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.MutationType;
import com.apple.foundationdb.Transaction;
import com.apple.foundationdb.directory.DirectoryLayer;
import com.apple.foundationdb.directory.NoSuchDirectoryException;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The store in FoundationDB, under the directory {@code fanfold-<store ID>}. Only this class loads the native client. */
final class FoundationDbStore implements MetadataStore {
    private static final int API_VERSION = 730;
    private static final byte[] ONE = {1, 0, 0, 0, 0, 0, 0, 0};
    /** Ten bytes for the versionstamp, and then its offset among them. */
    private static final byte[] STAMP_PLACEHOLDER = new byte[14];

    private final UUID id;
    private final Path clusterFile;
    private final Database database;

    FoundationDbStore(Path clusterFile, UUID id) {
        this.id = id;
        this.clusterFile = clusterFile;
        try {
            FDB client = FDB.selectAPIVersion(API_VERSION);
            // The hook would stop the client while a draining coordinator still needs it.
            client.disableShutdownHook();
            database = client.open(clusterFile.toString());
            database.options().setTransactionTimeout(TIMEOUT.toMillis());
            database.options().setTransactionMaxRetryDelay(100);
        } catch (LinkageError e) {
            throw ErrorCode.MISCONFIGURED
                    .error("--fdb-cluster-file needs FoundationDB's client library, libfdb_c")
                    .withDetails(e.getMessage())
                    .withHint(
                            "Install the foundationdb-clients 7.3 package, or put the library's folder in LD_LIBRARY_PATH.");
        } catch (FDBException e) {
            throw ErrorCode.MISCONFIGURED
                    .error("Cannot use the cluster file " + clusterFile)
                    .withDetails(e.getMessage());
        }
    }

    void createDirectory() {
        attempt(transaction -> DirectoryLayer.getDefault()
                .createOrOpen(transaction, directory())
                .join());
    }

    @Override
    public UUID id() {
        return id;
    }

    @Override
    public <T> T run(Function<MetadataTransaction, T> handler) {
        return attempt(transaction -> handler.apply(new Adapter(
                transaction,
                new Keys(new Subspace(DirectoryLayer.getDefault()
                        .open(transaction, directory())
                        .join()
                        .getKey())))));
    }

    @Override
    public void close() {
        database.close();
    }

    private List<String> directory() {
        // Each level of a path would cost every transaction two more reads.
        return List.of("fanfold-" + id);
    }

    private <T> T attempt(Function<Transaction, T> handler) {
        try {
            return database.run(handler);
        } catch (RuntimeException e) {
            for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                if (cause instanceof FanfoldException known) {
                    throw known;
                } else if (cause instanceof FDBException) {
                    throw MetadataStores.unavailable(cause);
                } else if (cause instanceof NoSuchDirectoryException) {
                    throw ErrorCode.MISCONFIGURED
                            .error("The FoundationDB of " + clusterFile + " does not hold this cluster's metadata")
                            .withHint("Name the cluster file that fanfold migrate or fanfold metadata move was given.");
                }
            }
            throw e;
        }
    }

    private static final class Adapter implements MetadataTransaction {
        private final Transaction transaction;
        private final Keys keys;
        private int appended;

        Adapter(Transaction transaction, Keys keys) {
            this.transaction = transaction;
            this.keys = keys;
        }

        @Override
        public Keys keys() {
            return keys;
        }

        @Override
        public List<List<KeyValue>> readAll(List<Span> spans) {
            List<CompletableFuture<List<KeyValue>>> reads = spans.stream()
                    .map(span -> (span.snapshot() ? transaction.snapshot() : transaction)
                            .getRange(span.begin(), span.end(), span.limit(), span.reverse())
                            .asList())
                    .toList();
            return reads.stream().map(CompletableFuture::join).toList();
        }

        @Override
        public void set(byte[] key, byte[] value) {
            transaction.set(key, value);
        }

        @Override
        public void clear(Span span) {
            transaction.clear(span.begin(), span.end());
        }

        @Override
        public void increment(byte[] key) {
            transaction.mutate(MutationType.ADD, key, ONE);
        }

        @Override
        public void append(Subspace subspace, byte[] value) {
            byte[] key = subspace.packWithVersionstamp(Tuple.from(Versionstamp.incomplete(appended++)));
            transaction.mutate(MutationType.SET_VERSIONSTAMPED_KEY, key, value);
        }

        @Override
        public void stamp(byte[] key) {
            transaction.mutate(MutationType.SET_VERSIONSTAMPED_VALUE, key, STAMP_PLACEHOLDER);
        }

        @Override
        public CompletableFuture<Void> watch(byte[] key) {
            return transaction.watch(key);
        }
    }
}
