package io.fanfold.topology;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.database.Json;
import io.fanfold.database.Session;
import io.fanfold.schema.Fence;

/** The copy of the shard map that each database keeps. It outlives a restore of the store, and reaches where the store does not. */
public final class MapCopy {
    static final String VERSION = "SELECT coalesce(max(version), 0) FROM _fanfold.shard_map";

    private MapCopy() {}

    public static ShardMap read(Session session) {
        return session.texts("SELECT map FROM _fanfold.shard_map").stream()
                .findFirst()
                .map(json -> Json.read(json.getBytes(UTF_8), ShardMap.class))
                .map(map -> ShardMap.of(map.header(), map.shards()))
                .orElse(ShardMap.EMPTY);
    }

    /**
     * Stores the map unless the database has a newer one, and has it refuse coordinators with an older epoch. Gives up
     * after a short wait for the writes under way, because new writes queue up behind it.
     */
    public static ShardMap announce(Session session, ShardMap map) {
        if (session.number(VERSION) < map.header().version()) {
            session.update("""
                    INSERT INTO _fanfold.shard_map AS old (version, map) VALUES (?, ?)
                    ON CONFLICT (single) DO UPDATE SET version = excluded.version, map = excluded.map WHERE old.version < excluded.version
                    """, map.header().version(), new String(Json.write(map), UTF_8));
        }
        if (Fence.read(session).epoch() < map.header().epoch()) {
            session.transaction(() -> {
                session.execute("SET LOCAL lock_timeout = '2s'");
                new Fence(map.header().epoch(), 0).raise(session);
            });
        }
        return map;
    }
}
