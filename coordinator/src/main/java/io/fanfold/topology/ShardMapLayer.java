package io.fanfold.topology;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.database.Json;
import io.fanfold.metadata.ChangeFeed;
import io.fanfold.metadata.Keys;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

/** The layer that keeps the shard map. Each change goes into the feed in the same transaction. */
public final class ShardMapLayer {
    private ShardMapLayer() {}

    /** The map, and the feed's position at the same instant. */
    public record Snapshot(ShardMap map, Versionstamp position) {}

    public static ShardMap read(MetadataTransaction transaction) {
        return decode(transaction.readAll(spans(transaction.keys())));
    }

    private static List<Span> spans(Keys keys) {
        return List.of(Span.key(keys.mapHeader()), Span.of(keys.shards()));
    }

    private static ShardMap decode(List<List<KeyValue>> both) {
        return both.get(0).isEmpty()
                ? ShardMap.EMPTY
                : ShardMap.of(
                        Json.read(both.get(0).get(0).getValue(), ShardMap.Header.class),
                        both.get(1).stream()
                                .map(pair -> Json.read(pair.getValue(), Shard.class))
                                .toList());
    }

    public static Snapshot snapshot(MetadataTransaction transaction) {
        return new Snapshot(read(transaction), ChangeFeed.head(transaction));
    }

    /**
     * Applies one change, unless an earlier try with this {@code changeId} did, and returns the new map.
     *
     * @param edit gives the shard that the change is about, or throws to refuse it
     */
    public static ShardMap update(
            MetadataTransaction transaction,
            UUID changeId,
            MapChange.Type type,
            Function<ShardMap, Optional<Shard>> edit) {
        List<Span> spans = new ArrayList<>(spans(transaction.keys()));
        spans.add(ChangeFeed.marker(transaction, changeId));
        List<List<KeyValue>> read = transaction.readAll(spans);
        ShardMap map = decode(read);
        if (!read.get(spans.size() - 1).isEmpty()) {
            return map;
        }
        MapChange change = map.change(type, edit.apply(map).orElse(null));
        write(transaction, changeId, change);
        return map.apply(change);
    }

    /** Replaces an older map, and feeds readers each difference. */
    static ShardMap restore(MetadataTransaction transaction, ShardMap known) {
        ShardMap stored = read(transaction);
        if (stored.header().version() >= known.header().version()) {
            return stored;
        }
        stored.shards().stream()
                .filter(shard -> known.find(shard.name()).isEmpty())
                .forEach(shard -> write(
                        transaction,
                        UUID.randomUUID(),
                        new MapChange(MapChange.Type.SHARD_REMOVED, known.header(), shard)));
        for (Shard shard : known.shards()) {
            MapChange.Type type =
                    stored.find(shard.name()).isEmpty() ? MapChange.Type.SHARD_ADDED : MapChange.Type.SHARD_CHANGED;
            write(transaction, UUID.randomUUID(), new MapChange(type, known.header(), shard));
        }
        transaction.set(transaction.keys().mapHeader(), Json.write(known.header()));
        return known;
    }

    private static void write(MetadataTransaction transaction, UUID changeId, MapChange change) {
        transaction.set(transaction.keys().mapHeader(), Json.write(change.header()));
        if (change.shard() != null) {
            byte[] key = transaction.keys().shards().pack(change.shard().name());
            if (change.type() == MapChange.Type.SHARD_REMOVED) {
                transaction.clear(Span.key(key));
            } else {
                transaction.set(key, Json.write(change.shard()));
            }
        }
        ChangeFeed.append(transaction, changeId, Json.write(change));
    }
}
