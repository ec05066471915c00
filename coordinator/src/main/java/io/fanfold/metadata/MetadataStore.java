package io.fanfold.metadata;

import java.time.Duration;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;

public interface MetadataStore extends AutoCloseable {
    /** How long {@link #run} tries before it reports the store as unavailable. */
    Duration TIMEOUT = Duration.ofSeconds(3);

    /** Tells this store from every other, the same cluster's earlier ones included. */
    UUID id();

    /**
     * Runs {@code handler} as one serializable transaction. It runs again after a conflict, and also after a commit
     * whose result is unknown, so it must be idempotent and change nothing outside the transaction.
     */
    <T> T run(Function<MetadataTransaction, T> handler);

    default void write(Consumer<MetadataTransaction> handler) {
        run(transaction -> {
            handler.accept(transaction);
            return true;
        });
    }

    @Override
    void close();
}
