package io.fanfold.write;

import io.fanfold.database.Json;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Span;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;

/**
 * The layer that says whether a prepared transaction commits. A decision is written once: by its coordinator, to commit,
 * or by whoever finds it abandoned, to abort. An abort is kept for good, because a frozen coordinator may still wake.
 */
final class Decisions {
    private Decisions() {}

    /** Empty while undecided. */
    static Optional<Boolean> commits(MetadataTransaction transaction, UUID id) {
        return transaction.get(transaction.keys().decisions().pack(id)).map(value -> Json.read(value, Boolean.class));
    }

    /** Returns the decision that stands, which may be an earlier one. */
    static boolean decide(MetadataTransaction transaction, UUID id, BooleanSupplier commit) {
        return commits(transaction, id).orElseGet(() -> {
            boolean decision = commit.getAsBoolean();
            transaction.set(transaction.keys().decisions().pack(id), Json.write(decision));
            return decision;
        });
    }

    /** For a transaction that has committed everywhere. */
    static void forget(MetadataTransaction transaction, UUID id) {
        transaction.clear(Span.key(transaction.keys().decisions().pack(id)));
    }
}
