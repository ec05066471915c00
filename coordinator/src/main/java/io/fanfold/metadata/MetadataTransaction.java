package io.fanfold.metadata;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Versionstamp;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Reads see one snapshot. A transaction must not read a key that it has written. */
public interface MetadataTransaction {
    /** The layout, resolved in this transaction. It must not outlive it. */
    Keys keys();

    /** Reads the spans together. Unless a span is a snapshot, a later change within it makes the commit conflict. */
    List<List<KeyValue>> readAll(List<Span> spans);

    void set(byte[] key, byte[] value);

    void clear(Span span);

    /** Adds one to a little-endian counter, without a conflict. */
    void increment(byte[] key);

    /** Sets a key in {@code subspace} that is a {@link Versionstamp}, and so sorts in commit order. */
    void append(Subspace subspace, byte[] value);

    /** Sets the key to a value that the store issues, which differs for every commit. */
    void stamp(byte[] key);

    /**
     * Completes when {@link #increment} has changed the key since this transaction's snapshot, and perhaps without
     * cause. Wait for it after the transaction, and cancel it when it is no longer wanted.
     */
    CompletableFuture<Void> watch(byte[] key);

    default List<KeyValue> read(Span span) {
        return readAll(List.of(span)).get(0);
    }

    default Optional<byte[]> get(byte[] key) {
        return read(Span.key(key)).stream().findFirst().map(KeyValue::getValue);
    }
}
