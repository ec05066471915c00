package io.fanfold.topology;

import io.fanfold.database.Json;
import io.fanfold.metadata.ChangeFeed;
import org.jspecify.annotations.Nullable;

/** One entry of the change feed: the map's new header, and the shard as it now is, or last was. */
public record MapChange(
        Type type, ShardMap.Header header, @Nullable Shard shard) {
    public enum Type {
        SHARD_ADDED,
        SHARD_CHANGED,
        SHARD_REMOVED,
        SCHEMA_MIGRATED
    }

    public static MapChange of(ChangeFeed.Entry entry) {
        return Json.read(entry.change(), MapChange.class);
    }
}
