package io.fanfold.metadata;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * The layer that keeps changes of the metadata in commit order.
 *
 * <p>Trimming leaves one empty entry, the tombstone, in the place of the last change that it removed. A reader that
 * is behind finds it in its ordinary read, and so learns that it has missed changes.
 */
public final class ChangeFeed {
    /** The position before the first change. */
    public static final Versionstamp START = Versionstamp.complete(new byte[10]);

    private static final int PAGE = 500;
    private static final byte[] EMPTY = {};

    private ChangeFeed() {}

    public record Entry(Versionstamp position, byte[] change) {}

    /** A registered reader. It is alive for as long as its token keeps changing. */
    record Subscriber(UUID id, String token, Versionstamp position) {}

    /** Has a key if an earlier try of this transaction did commit. A handler that appends reads this first. */
    public static Span marker(MetadataTransaction transaction, UUID changeId) {
        return Span.key(transaction.keys().feedMarker(changeId));
    }

    public static void append(MetadataTransaction transaction, UUID changeId, byte[] change) {
        Keys keys = transaction.keys();
        transaction.append(keys.feedEntries(), Tuple.from(changeId, change).pack());
        transaction.set(keys.feedMarker(changeId), EMPTY);
        transaction.increment(keys.feedSignal());
    }

    /** The next page of changes. Throws {@link ErrorCode#OUT_OF_SYNC} if some after {@code position} are trimmed. */
    public static List<Entry> readAfter(MetadataTransaction transaction, Versionstamp position) {
        Subspace entries = transaction.keys().feedEntries();
        List<Entry> page = new ArrayList<>();
        for (KeyValue pair : transaction.read(
                Span.of(entries).after(entries.pack(position)).first(PAGE).withoutConflicts())) {
            if (pair.getValue().length == 0) {
                throw outOfSync("Changes after this cursor are no longer kept");
            }
            page.add(new Entry(
                    positionOf(entries, pair), Tuple.fromBytes(pair.getValue()).getBytes(1)));
        }
        return page;
    }

    /** The position of the newest change. */
    public static Versionstamp head(MetadataTransaction transaction) {
        Subspace entries = transaction.keys().feedEntries();
        List<KeyValue> last = transaction.read(Span.of(entries).last(1).withoutConflicts());
        return last.isEmpty() ? START : positionOf(entries, last.get(0));
    }

    /** The earliest position that can be read from. */
    public static Versionstamp horizon(MetadataTransaction transaction) {
        Subspace entries = transaction.keys().feedEntries();
        List<KeyValue> first = transaction.read(Span.of(entries).first(1).withoutConflicts());
        return first.isEmpty() || first.get(0).getValue().length > 0 ? START : positionOf(entries, first.get(0));
    }

    static CompletableFuture<Void> watch(MetadataTransaction transaction) {
        return transaction.watch(transaction.keys().feedSignal());
    }

    /** Registers the subscriber, or shows that it is still there. */
    static void renew(MetadataTransaction transaction, UUID subscriber, Versionstamp position) {
        transaction.stamp(transaction.keys().subscriberTokens().pack(subscriber));
        transaction.set(transaction.keys().subscriberPositions().pack(subscriber), position.getBytes());
    }

    static void unsubscribe(MetadataTransaction transaction, UUID subscriber) {
        transaction.clear(Span.key(transaction.keys().subscriberTokens().pack(subscriber)));
        transaction.clear(Span.key(transaction.keys().subscriberPositions().pack(subscriber)));
    }

    /** Read with conflicts, so that a transaction cannot act on a token that has been renewed since. */
    static List<Subscriber> subscribers(MetadataTransaction transaction) {
        Subspace tokens = transaction.keys().subscriberTokens();
        List<List<KeyValue>> both = transaction.readAll(
                List.of(Span.of(tokens), Span.of(transaction.keys().subscriberPositions())));
        return IntStream.range(0, both.get(0).size())
                .mapToObj(i -> new Subscriber(
                        tokens.unpack(both.get(0).get(i).getKey()).getUUID(0),
                        HexFormat.of().formatHex(both.get(0).get(i).getValue()),
                        Versionstamp.fromBytes(both.get(1).get(i).getValue())))
                .toList();
    }

    /** Removes up to a page of the oldest changes, none later than {@code position}. */
    static void trimThrough(MetadataTransaction transaction, Versionstamp position) {
        Subspace entries = transaction.keys().feedEntries();
        List<KeyValue> old = transaction
                .read(Span.of(entries).through(entries.pack(position)).first(PAGE))
                .stream()
                .filter(pair -> pair.getValue().length > 0)
                .toList();
        if (old.isEmpty()) {
            return;
        }
        for (KeyValue pair : old) {
            transaction.clear(Span.key(transaction
                    .keys()
                    .feedMarker(Tuple.fromBytes(pair.getValue()).getUUID(0))));
        }
        byte[] horizon = old.get(old.size() - 1).getKey();
        transaction.clear(Span.of(entries).through(horizon));
        transaction.set(horizon, EMPTY);
    }

    public static FanfoldException outOfSync(String reason) {
        return ErrorCode.OUT_OF_SYNC
                .error(reason)
                .withHint("Read /admin/v1/state, and go on from the cursor that comes with it.");
    }

    private static Versionstamp positionOf(Subspace entries, KeyValue pair) {
        return entries.unpack(pair.getKey()).getVersionstamp(0);
    }
}
