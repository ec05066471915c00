package io.fanfold.write;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.database.Json;
import io.fanfold.metadata.Keys;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Span;
import io.fanfold.metadata.Ticks;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * The layer that says whether a prepared transaction commits. A decision is written once: by its coordinator, or by
 * whoever finds it abandoned.
 *
 * <p>A standby or a backup can bring a part back in doubt long after it was finished, so decisions are kept for 90
 * days. That takes little room, because those of a past tick are folded into runs of consecutive transactions with the
 * same outcome. No decision is written for a {@linkplain TransactionId#isStale stale} transaction, so one that has been
 * collected cannot be replaced by its opposite.
 */
final class Decisions {
    static final long KEPT_TICKS = 90 * Ticks.DAY;
    private static final int FOLD_PAGE = 2000;

    private Decisions() {}

    /** The transactions from {@code first} through the sequence {@code last} of the same tick and origin. */
    private record Run(TransactionId first, long last, boolean commit) {
        boolean continuesWith(Run next) {
            return commit == next.commit()
                    && next.first().equals(new TransactionId(first.tick(), first.origin(), last + 1));
        }
    }

    /** Empty while undecided. */
    static Optional<Boolean> commits(MetadataTransaction transaction, TransactionId id) {
        return decode(transaction.readAll(spans(transaction.keys(), id)), id);
    }

    /** Returns the decision that stands, which may be an earlier one. Empty if none is known and it is too late for one. */
    static Optional<Boolean> decide(MetadataTransaction transaction, TransactionId id, BooleanSupplier commit) {
        Keys keys = transaction.keys();
        List<Span> spans = new ArrayList<>(spans(keys, id));
        spans.add(Ticks.span(keys));
        List<List<KeyValue>> read = transaction.readAll(spans);
        long now = Ticks.decode(read.get(spans.size() - 1));
        Optional<Boolean> earlier = decode(read, id);
        if (earlier.isPresent() || id.isStale(now)) {
            return earlier;
        }
        boolean decision = commit.getAsBoolean();
        transaction.set(key(keys, id), Json.write(decision));
        if (id.isFormatOne()) {
            transaction.set(keys.formatOneDecisionsSince(), Tuple.from(now).pack());
        }
        return Optional.of(decision);
    }

    /** Folds a page of the decisions of past ticks into runs, and says whether there were any. */
    static boolean fold(MetadataTransaction transaction) {
        Subspace singles = transaction.keys().decisions();
        Span past = Span.between(singles.range().begin, singles.pack(Ticks.now(transaction)));
        List<KeyValue> page = transaction.read(past.first(FOLD_PAGE));
        if (page.isEmpty()) {
            return false;
        }
        List<Run> runs = new ArrayList<>();
        for (KeyValue pair : page) {
            Tuple key = singles.unpack(pair.getKey());
            Run next = new Run(
                    new TransactionId(key.getLong(0), key.getUUID(1), key.getLong(2)),
                    key.getLong(2),
                    Json.read(pair.getValue(), Boolean.class));
            boolean continues = !runs.isEmpty() && runs.get(runs.size() - 1).continuesWith(next);
            runs.add(continues ? new Run(runs.remove(runs.size() - 1).first(), next.last(), next.commit()) : next);
        }
        transaction.clear(past.through(page.get(page.size() - 1).getKey()));
        for (Run run : runs) {
            transaction.set(
                    transaction.keys().decisionRuns().pack(path(run.first())),
                    Tuple.from(run.last(), run.commit()).pack());
        }
        return true;
    }

    /** Removes the decisions that are too old. Those of format 1 have no age, and go together. */
    static void expire(MetadataTransaction transaction) {
        Keys keys = transaction.keys();
        long now = Ticks.now(transaction);
        Span old = Span.between(
                keys.decisionRuns().range().begin, keys.decisionRuns().pack(Math.max(now - KEPT_TICKS, 0)));
        Span formatOne = Span.of(keys.formatOneDecisions());
        Span since = Span.key(keys.formatOneDecisionsSince());
        List<List<KeyValue>> read = transaction.readAll(List.of(old.first(1), formatOne.first(1), since));
        if (!read.get(0).isEmpty()) {
            transaction.clear(old);
        }
        if (read.get(2).isEmpty() && !read.get(1).isEmpty()) {
            transaction.set(since.begin(), Tuple.from(now).pack());
        } else if (!read.get(2).isEmpty() && Ticks.decode(read.get(2)) < now - KEPT_TICKS) {
            transaction.clear(formatOne);
            transaction.clear(since);
        }
    }

    /** The transaction's own key, and the run that it would be in. */
    private static List<Span> spans(Keys keys, TransactionId id) {
        Subspace runs = keys.decisionRuns().subspace(Tuple.from(id.tick(), id.origin()));
        return List.of(
                Span.key(key(keys, id)),
                Span.of(runs).through(runs.pack(id.sequence())).last(1));
    }

    private static Optional<Boolean> decode(List<List<KeyValue>> read, TransactionId id) {
        return read.get(0).stream()
                .findFirst()
                .map(own -> Json.read(own.getValue(), Boolean.class))
                .or(() -> read.get(1).stream()
                        .findFirst()
                        .map(run -> Tuple.fromBytes(run.getValue()))
                        .filter(run -> id.sequence() <= run.getLong(0))
                        .map(run -> run.getBoolean(1)));
    }

    private static byte[] key(Keys keys, TransactionId id) {
        return id.isFormatOne()
                ? keys.formatOneDecisions().pack(id.origin())
                : keys.decisions().pack(path(id));
    }

    private static Tuple path(TransactionId id) {
        return Tuple.from(id.tick(), id.origin(), id.sequence());
    }
}
