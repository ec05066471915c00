package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Slot;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Ids;
import io.fanfold.schema.RowSecurity;
import io.fanfold.schema.SystemSchema;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.MapCopy;
import io.fanfold.topology.Monitor;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds, changes and removes shards. Each call returns the map as it left it. */
public record ShardAdmin(Cluster cluster) {
    private static final Logger LOG = LoggerFactory.getLogger(ShardAdmin.class);
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][\\w.-]{0,62}");
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final int HIGHEST_PRIORITY = 1000;
    private static final int LONGEST_URL = 2000;

    /** What to set; null leaves a thing as it is, or at its default. */
    public record Settings(
            @Nullable String url,
            @Nullable String referenceUrl,
            @Nullable Integer priority,
            @Nullable Boolean readOnly) {
        public Settings {
            if (priority != null && (priority < 0 || priority > HIGHEST_PRIORITY)) {
                throw ErrorCode.BAD_BODY.error("priority must be from 0 to " + HIGHEST_PRIORITY + ", not " + priority);
            }
            url = normalised(url);
            referenceUrl = normalised(referenceUrl);
        }

        Shard applyTo(Shard shard) {
            return shard.at(
                            Objects.requireNonNullElse(url, shard.url()),
                            referenceUrl == null ? shard.referenceUrl() : referenceUrl)
                    .taking(
                            Objects.requireNonNullElse(priority, shard.priority()),
                            Objects.requireNonNullElse(readOnly, shard.readOnly()));
        }

        private static @Nullable String normalised(@Nullable String url) {
            if (url != null && url.length() > LONGEST_URL) {
                throw ErrorCode.BAD_BODY.error("A database URL can have at most " + LONGEST_URL + " characters");
            }
            return url == null ? null : DatabaseUrl.parse(url).toString();
        }
    }

    /** Checks the database and enters it as joining. A coordinator, or {@link #join}, does the rest. */
    public ShardMap add(String name, Settings settings) {
        ShardMap map = MapRecovery.run(cluster);
        Shard candidate = candidate(map, name, settings);
        try (Session reference = cluster.reference().connect(PATIENCE);
                Session session = reach(cluster.database(candidate))) {
            if (SystemSchema.identity(session)
                            .filter(identity -> identity.cluster().equals(cluster.id()))
                            .isPresent()
                    && SystemSchema.isCurrent(session)
                    && MapCopy.read(session).header().version() > map.header().version()) {
                // The store was restored to before any shard that it could ask. This one has the map.
                cluster.restore(MapCopy.read(session));
                return MapRecovery.run(cluster);
            } else if (!map.serving().isEmpty()
                    && cluster.askReachable(map.serving(), Session::label).isEmpty()) {
                throw ErrorCode.UNREACHABLE.error("No shard can be reached to tell which seeds have been used");
            } else if (Catalog.read(reference).tables().isEmpty()) {
                throw ErrorCode.MISCONFIGURED
                        .error("The cluster has no tables yet")
                        .withHint("Run fanfold migrate first.");
            }
            new ServerChecks()
                    .shard(session, reference)
                    .unused(session)
                    .source(cluster.reference(), reference)
                    .pass("The shard cannot join");
        }
        return enter(name, settings);
    }

    /** Finishes a join now. */
    public void join(Shard shard) {
        ShardJoin.run(cluster, shard.name(), work -> Locks.onShard(cluster.reference(), shard, work));
    }

    /** @param version the version that the shard must still have */
    public ShardMap change(String name, Settings settings, OptionalLong version) {
        Shard[] before = new Shard[1];
        if (settings.url() != null) {
            refuseOtherDatabase(settings.applyTo(cluster.map().shard(name)));
        }
        ShardMap map = cluster.change(name, shard -> {
            before[0] = expect(shard, version);
            return settings.applyTo(shard);
        });
        Shard after = map.shard(name);
        boolean moved = !after.url().equals(before[0].url());
        if (after.serves()
                && (moved
                        || after.readOnly() != before[0].readOnly()
                        || (after.priority() == 0 && before[0].priority() > 0))) {
            announce(map, before[0], moved || after.readOnly());
        }
        if (after.serves() && (moved || !Objects.equals(after.referenceUrl(), before[0].referenceUrl()))) {
            resubscribe(after);
        }
        return map;
    }

    /**
     * Tells every database that can be reached. The keeper tells the others as soon as they can be.
     *
     * @param closed whether the database of {@code former} must take no more writes
     */
    private void announce(ShardMap map, Shard former, boolean closed) {
        try (Session reference = cluster.reference().connect(PATIENCE)) {
            MapCopy.announce(reference, map);
        } catch (FanfoldException e) {
            LOG.debug("The reference database has yet to be told of the map", e);
        }
        long told = System.nanoTime();
        cluster.askReachable(
                map.serving().stream()
                        .filter(shard -> !shard.url().equals(former.url()))
                        .toList(),
                session -> MapCopy.announce(session, map));
        if (cluster.askReachable(List.of(former), session -> MapCopy.announce(session, map))
                        .isEmpty()
                && closed) {
            // It may come back unfenced, so wait until no coordinator can still be acting on the old map.
            while (System.nanoTime() - told < Monitor.LEASE.toNanos()) {
                LockSupport.parkNanos(50_000_000);
            }
        }
    }

    /** The change stands by now. If this fails, the keeper goes on trying, and the shard's replication shows why. */
    private void resubscribe(Shard shard) {
        try {
            Locks.onShard(cluster.reference(), shard, reference -> {
                cluster.subscription(shard).drop();
                ShardUpkeep.run(cluster, shard, reference, false);
            });
        } catch (FanfoldException e) {
            LOG.warn("Shard {} has no subscription yet: {}", shard.name(), e.getMessage());
        }
    }

    public ShardMap remove(String name, OptionalLong version) {
        Locks.onShard(cluster.reference(), expect(cluster.map().shard(name), version), reference -> {
            Shard shard = cluster.map().shard(name);
            if (shard.serves()) {
                closeIfEmpty(shard, Catalog.read(reference));
            }
            ShardMap map = cluster.update(MapChange.Type.SHARD_REMOVED, current -> Optional.of(current.shard(name)));
            announce(map, shard, false);
            try {
                cluster.subscription(shard).drop();
            } catch (FanfoldException e) {
                LOG.warn("Shard {} keeps its subscription: {}", name, e.getMessage());
                Slot.drop(reference, cluster.slotName(shard.seed()));
            }
        });
        return cluster.map();
    }

    ShardMap enter(String name, Settings settings) {
        return cluster.update(MapChange.Type.SHARD_ADDED, map -> Optional.of(candidate(map, name, settings)));
    }

    static Shard candidate(ShardMap map, String name, Settings settings) {
        if (!NAME.matcher(name).matches() || name.equals("reference")) {
            throw ErrorCode.BAD_BODY.error(
                    "A shard's name is 1 to 63 letters, digits, dots, dashes and underscores, and not \"reference\"");
        } else if (settings.url() == null) {
            throw ErrorCode.BAD_BODY.error("A shard needs a url");
        } else if (map.header().nextSeed() >= Ids.SEEDS) {
            throw ErrorCode.CONFLICT.error("All " + Ids.SEEDS + " seeds have been used");
        }
        for (Shard other : map.shards()) {
            if (other.name().equals(name) || other.url().equals(settings.url())) {
                throw ErrorCode.CONFLICT.error("That name or database is already in use by shard " + other.name());
            }
        }
        boolean founder = !map.header().founded() && map.shards().stream().noneMatch(Shard::founder);
        return settings.applyTo(new Shard(
                name,
                List.of(map.header().nextSeed()),
                settings.url(),
                null,
                Shard.DEFAULT_PRIORITY,
                false,
                Shard.Phase.COPYING,
                founder,
                null,
                0));
    }

    /** Looks, closes the shard to writes, and looks again, so that no row can slip in between. */
    private void closeIfEmpty(Shard shard, Catalog catalog) {
        try (Session session = cluster.connect(shard)) {
            Shard.Phase open = shard.phase() == Shard.Phase.LEAVING ? Shard.Phase.ACTIVE : shard.phase();
            try {
                refuseRows(session, shard, catalog);
                MapCopy.announce(
                        session, cluster.change(shard.name(), current -> current.in(Shard.Phase.LEAVING, null)));
                refuseRows(session, shard, catalog);
            } catch (FanfoldException e) {
                if (cluster.map().shard(shard.name()).phase() != open) {
                    cluster.change(shard.name(), current -> current.in(open, null));
                }
                throw e;
            }
        }
    }

    private static void refuseRows(Session session, Shard shard, Catalog catalog) {
        session.rehearse(() -> {
            session.execute(ScriptSession.LOCK_BRIEFLY);
            List<String> filled = RowSecurity.withRows(session, catalog.shardedSql());
            if (!filled.isEmpty()) {
                throw ErrorCode.CONFLICT
                        .error("Shard " + shard.name() + " is not empty: it has rows of " + String.join(", ", filled))
                        .withHint("Rows do not move between shards. Set its priority to 0 to stop new ones.");
            }
        });
    }

    private void refuseOtherDatabase(Shard shard) {
        try (Session session = reach(cluster.database(shard));
                Session reference = cluster.reference().connect(PATIENCE)) {
            if (shard.serves() && !SystemSchema.identity(session).equals(Optional.of(cluster.identity(shard.seed())))) {
                throw ErrorCode.MISCONFIGURED.error(shard.url() + " does not hold the data of shard " + shard.name());
            } else if (shard.serves()) {
                new ServerChecks()
                        .successor(session, reference)
                        .collations(session, ServerChecks.collationVersions(reference))
                        .pass("The shard cannot move");
            }
        }
    }

    /** A URL that leads nowhere is the caller's mistake, not an outage. */
    private static Session reach(Database database) {
        try {
            return database.connect(PATIENCE);
        } catch (FanfoldException e) {
            throw ErrorCode.BAD_BODY
                    .error("Cannot connect to " + database.url())
                    .withDetails(e.details() == null ? e.getMessage() : e.details());
        }
    }

    private static Shard expect(Shard shard, OptionalLong version) {
        if (version.isPresent() && version.getAsLong() != shard.version()) {
            throw ErrorCode.PRECONDITION_FAILED.error(
                    "Shard " + shard.name() + " has changed: its ETag is now \"" + shard.version() + "\"");
        }
        return shard;
    }
}
