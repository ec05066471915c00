package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Slot;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Ids;
import io.fanfold.schema.SystemSchema;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMap;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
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
        Shard candidate = candidate(cluster.map(), name, settings);
        try (Session reference = cluster.reference().connect(PATIENCE);
                Session session = reach(cluster.database(candidate))) {
            if (Catalog.read(reference).tables().isEmpty()) {
                throw ErrorCode.MISCONFIGURED
                        .error("The cluster has no tables yet")
                        .withHint("Run fanfold migrate first.");
            }
            new ServerChecks()
                    .shard(session, reference)
                    .unused(session)
                    .source(reference)
                    .pass("The shard cannot join");
        }
        return enter(name, settings);
    }

    /** Finishes a join now. */
    public void join(Shard shard) {
        Locks.onShard(cluster.reference(), shard, reference -> ShardJoin.run(cluster, shard.name(), reference));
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
        boolean moved =
                !after.url().equals(before[0].url()) || !Objects.equals(after.referenceUrl(), before[0].referenceUrl());
        if (after.serves() && (moved || after.readOnly() || after.priority() == 0)) {
            fenceIfUp(before[0], map);
            fenceIfUp(after, map);
        }
        if (after.serves() && moved) {
            Locks.onShard(
                    cluster.reference(),
                    after,
                    reference -> cluster.subscription(after).rebuild(Catalog.read(reference)));
        }
        return map;
    }

    public ShardMap remove(String name, OptionalLong version) {
        Locks.onShard(cluster.reference(), expect(cluster.map().shard(name), version), reference -> {
            Shard shard = cluster.map().shard(name);
            if (shard.serves()) {
                closeIfEmpty(shard, Catalog.read(reference));
            }
            ShardMap map = cluster.update(MapChange.Type.SHARD_REMOVED, current -> Optional.of(current.shard(name)));
            fenceIfUp(shard, map);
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
                Epochs.raise(
                        session,
                        cluster.change(shard.name(), current -> current.in(Shard.Phase.LEAVING, null))
                                .header()
                                .epoch());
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
        for (Table table : catalog.sharded()) {
            if (session.test("SELECT EXISTS (SELECT FROM " + table.sql() + ")")) {
                throw ErrorCode.CONFLICT
                        .error("Shard " + shard.name() + " is not empty: it has rows of " + table.name())
                        .withHint("Rows do not move between shards. Set its priority to 0 to stop new ones.");
            }
        }
    }

    private void refuseOtherDatabase(Shard shard) {
        try (Session session = reach(cluster.database(shard));
                Session reference = cluster.reference().connect(PATIENCE)) {
            if (shard.serves() && !SystemSchema.identity(session).equals(Optional.of(cluster.identity(shard.seed())))) {
                throw ErrorCode.MISCONFIGURED.error(shard.url() + " does not hold the data of shard " + shard.name());
            } else if (shard.serves()) {
                new ServerChecks()
                        .collations(session, ServerChecks.collationVersions(reference))
                        .pass("The shard cannot move");
            }
        }
    }

    /** The keeper fences a shard that cannot be reached now as soon as it can be. */
    private void fenceIfUp(Shard shard, ShardMap map) {
        try {
            Epochs.raise(cluster, shard, map.header().epoch());
        } catch (FanfoldException e) {
            LOG.debug("Shard {} is not fenced yet", shard.name(), e);
        }
    }

    /** A URL that leads nowhere is the caller's mistake, not an outage. */
    private static Session reach(Database database) {
        try {
            return database.connect(PATIENCE);
        } catch (FanfoldException e) {
            throw ErrorCode.BAD_BODY
                    .error("Cannot connect to " + database.url())
                    .withDetails(e.details());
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
