package io.fanfold.metadata;

import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import java.util.UUID;

/**
 * Every key of the store, as tuples below the cluster's directory. Values are JSON unless stated.
 *
 * <pre>
 * ("map", "header")                      the shard map's counters and format
 * ("map", "shard", name)                 one shard
 * ("feed", "entry", versionstamp)        (change ID, change); empty for the tombstone
 * ("feed", "marker", change ID)          empty; the change was appended
 * ("feed", "signal")                     a counter to watch
 * ("feed", "token", subscriber)          issued by the store
 * ("feed", "position", subscriber)       the versionstamp that it has read through
 * ("ids", seed, counter)                 (the highest ID that the counter may have handed out); "" is all of the seed
 * ("outcome", tick, origin, sequence)    whether a write that was prepared commits
 * ("outcomes", tick, origin, sequence)   (the last sequence of a run of such writes, whether they commit)
 * ("decision", transaction ID)           whether a write that format 1 prepared commits
 * ("decision-since")                     (the tick from which those age)
 * ("request", key digest, chunk)         the first answer to an idempotency key
 * ("request-log", tick, key digest)      empty; the order of expiry
 * ("tick")                               (the count by which things age)
 * ("export", "job", job ID)              one export job
 * ("export", "order", sequence, job ID)  empty; the order of submission
 * ("export", "open", sequence, job ID)   empty while the job is queued, and its worker's token while it runs
 * ("export", "signal")                   a counter to watch
 * </pre>
 */
public record Keys(Subspace root) {
    public byte[] mapHeader() {
        return root.pack(Tuple.from("map", "header"));
    }

    public Subspace shards() {
        return subspace("map", "shard");
    }

    Subspace feed() {
        return subspace("feed");
    }

    Subspace feedEntries() {
        return subspace("feed", "entry");
    }

    byte[] feedMarker(UUID change) {
        return root.pack(Tuple.from("feed", "marker", change));
    }

    byte[] feedSignal() {
        return root.pack(Tuple.from("feed", "signal"));
    }

    Subspace subscriberTokens() {
        return subspace("feed", "token");
    }

    Subspace subscriberPositions() {
        return subspace("feed", "position");
    }

    public Subspace highWaterMarks(int seed) {
        return subspace("ids", seed);
    }

    public Subspace decisions() {
        return subspace("outcome");
    }

    public Subspace decisionRuns() {
        return subspace("outcomes");
    }

    public Subspace formatOneDecisions() {
        return subspace("decision");
    }

    public byte[] formatOneDecisionsSince() {
        return root.pack("decision-since");
    }

    public Subspace request(byte[] digest) {
        return subspace("request", digest);
    }

    public Subspace requestLog() {
        return subspace("request-log");
    }

    byte[] tick() {
        return root.pack("tick");
    }

    public Subspace exportJobs() {
        return subspace("export", "job");
    }

    public Subspace exportOrder() {
        return subspace("export", "order");
    }

    public Subspace openExports() {
        return subspace("export", "open");
    }

    public byte[] exportSignal() {
        return root.pack(Tuple.from("export", "signal"));
    }

    private Subspace subspace(Object... path) {
        return root.subspace(Tuple.from(path));
    }
}
