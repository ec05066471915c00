package io.fanfold.topology;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of the shard map.
 *
 * @param seeds the seeds whose rows live here; the first is the one that new IDs come from
 * @param referenceUrl the reference database as this shard reaches it, if not as the coordinators do
 * @param founder whether it keeps the sharded rows that it starts with: an adopted database's, or the migrations' own
 * @param error why it has not joined yet
 * @param version the map's version when this entry last changed
 */
public record Shard(
        String name,
        List<Integer> seeds,
        String url,
        @Nullable String referenceUrl,
        int priority,
        boolean readOnly,
        Phase phase,
        boolean founder,
        @Nullable String error,
        long version) {
    public static final int DEFAULT_PRIORITY = 100;

    public enum Phase {
        /** Being migrated and filled with reference rows. Requests do not reach it. */
        COPYING,
        /** Read from, but it takes no row until the other databases fence off the coordinators that do not know it. */
        ANNOUNCED,
        ACTIVE,
        /** Read from, but it takes no row while it is checked to be empty. */
        LEAVING
    }

    public int seed() {
        return seeds.get(0);
    }

    public boolean serves() {
        return phase != Phase.COPYING;
    }

    public boolean joining() {
        return phase == Phase.COPYING || phase == Phase.ANNOUNCED;
    }

    public boolean writable() {
        return phase == Phase.ACTIVE && !readOnly;
    }

    public Shard in(Phase newPhase, @Nullable String newError) {
        return new Shard(name, seeds, url, referenceUrl, priority, readOnly, newPhase, founder, newError, version);
    }

    public Shard at(String newUrl, @Nullable String newReferenceUrl) {
        return new Shard(name, seeds, newUrl, newReferenceUrl, priority, readOnly, phase, founder, error, version);
    }

    public Shard taking(int newPriority, boolean newReadOnly) {
        return new Shard(name, seeds, url, referenceUrl, newPriority, newReadOnly, phase, founder, error, version);
    }

    Shard asOf(long newVersion) {
        return new Shard(name, seeds, url, referenceUrl, priority, readOnly, phase, founder, error, newVersion);
    }
}
