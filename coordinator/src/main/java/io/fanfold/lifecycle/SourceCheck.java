package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Guards;
import io.fanfold.replication.Publication;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.replication.Slot;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SystemSchema;
import io.fanfold.script.History;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds out whether the reference database has lost changes that the shards' copies have, as it does when it is
 * restored, and brings them back. From each restart until that check, it refuses to read or write reference tables.
 */
final class SourceCheck {
    static final String IS_CHECKED =
            "SELECT NOT rewound AND copied_in = _fanfold.incarnation('_fanfold.node') FROM _fanfold.node";
    private static final String LOCK = "(1717658214, 3)";

    private record Copy(ReferenceLog log, long revision) {
        static Copy read(Session session) {
            return new Copy(ReferenceLog.read(session), Fence.read(session).revision());
        }
    }

    private SourceCheck() {}

    /** Opens the reference tables, or throws why not. Call with the schema lock, shared at least. */
    static void run(Cluster cluster, Session reference) {
        if (reference.test(IS_CHECKED)) {
            return;
        }
        reference.execute("SELECT pg_advisory_lock" + LOCK);
        try {
            if (!reference.test(IS_CHECKED)) {
                Collection<Copy> copies = copies(cluster).values();
                Copy source = Copy.read(reference);
                if (copies.stream()
                        .anyMatch(copy -> copy.log().exceeds(source.log()) || copy.revision() > source.revision())) {
                    throw markRewound(reference);
                }
                open(cluster, reference);
            }
        } finally {
            reference.execute("SELECT pg_advisory_unlock" + LOCK);
        }
    }

    /** Closes the reference tables, and returns the error that says why. */
    static FanfoldException markRewound(Session reference) {
        reference.execute("UPDATE _fanfold.node SET rewound = true WHERE NOT rewound");
        new Fence(0, 0).raise(reference);
        return ErrorCode.CONFLICT.error(Problems.REWOUND.problem()).withHint(Problems.REWOUND.remedy());
    }

    /**
     * Runs the scripts that a shard has run and the reference database has not. Call with the schema lock.
     *
     * @param texts the scripts, for a shard of format 1, which kept none
     */
    static void catchUp(Cluster cluster, Session reference, Map<String, String> texts, Consumer<String> report) {
        long own = Fence.read(reference).revision();
        Shard ahead = cluster.askReachable(cluster.map().serving(), Fence::read).entrySet().stream()
                .filter(shard -> shard.getValue().revision() > own)
                .max(Comparator.comparingLong(shard -> shard.getValue().revision()))
                .map(Map.Entry::getKey)
                .orElse(null);
        if (ahead == null) {
            return;
        }
        report.accept("The reference database is behind shard " + ahead.name() + ", and catches up");
        try (Session shard = cluster.connect(ahead)) {
            History.fillTexts(shard, texts);
            if (History.read(shard).missingFrom(History.read(reference)).stream()
                    .anyMatch(entry ->
                            !entry.name().isRepeatable() && entry.script(shard).isEmpty())) {
                throw ErrorCode.CONFLICT
                        .error("Shard " + ahead.name() + " has run scripts that are not at hand")
                        .withHint("Run fanfold migrate with them.");
            }
            reference.execute("UPDATE _fanfold.node SET copied_in = NULL");
            new Fence(0, 0).raise(reference);
            dropSlots(cluster, reference);
            reference.transaction(() -> Publication.withdraw(reference));
            new Replay(
                            shard,
                            new ScriptSession(reference, cluster.reference()),
                            SystemSchema.REFERENCE_SEED,
                            Replay.Rows.KEPT,
                            false)
                    .run();
            String layout = Layout.storedText(shard)
                    .or(() -> Layout.storedText(reference))
                    .orElse("{}");
            reference.transaction(() -> {
                SchemaCheck.of(reference, Layout.parse(layout).serving(Catalog.read(shard)))
                        .installAtSource(reference, layout);
                // Its sequences have lost their place, so the next migration or join restarts them.
                reference.execute("UPDATE _fanfold.node SET stride = 0");
                new Fence(0, Fence.read(shard).revision()).raise(reference);
            });
        }
    }

    /**
     * Makes the reference database's rows those of the database that has them all, and opens it. Call with the schema lock.
     *
     * @param chosen the shard, or {@code reference}, whose rows count even if others have changes that it lacks
     * @return how the reference database differed
     */
    static List<TableCopy.Difference> restore(Cluster cluster, Session reference, Optional<String> chosen) {
        Map<Shard, Copy> copies = copies(cluster);
        ReferenceLog own = ReferenceLog.read(reference);
        List<ReferenceLog> all = Stream.concat(
                        Stream.of(own), copies.values().stream().map(Copy::log))
                .toList();
        Predicate<ReferenceLog> complete = log -> all.stream().noneMatch(other -> other.exceeds(log));
        String source = chosen.or(() -> complete.test(own)
                        ? Optional.of("reference")
                        : copies.entrySet().stream()
                                .filter(copy -> complete.test(copy.getValue().log()))
                                .map(copy -> copy.getKey().name())
                                .findFirst())
                .orElseThrow(() -> ErrorCode.CONFLICT
                        .error("The reference database and the shards each have changes that the others lack")
                        .withHint("See them with fanfold reference verify, and say whose rows count with --source."));
        List<TableCopy.Difference> differences = new ArrayList<>();
        if (chosen.isEmpty() && source.equals("reference") && reference.test(IS_CHECKED)) {
            return differences;
        }
        reference.transaction(() -> {
            Guards.suspend(reference);
            Publication.withdraw(reference);
            dropSlots(cluster, reference);
            if (!source.equals("reference")) {
                try (Session shard = cluster.connect(cluster.map().shard(source))) {
                    shard.rehearse(() -> {
                        differences.addAll(TableCopy.repair(shard, reference, Catalog.read(reference)));
                        ReferenceLog.read(shard).replace(reference);
                    });
                }
            }
            all.forEach(log -> log.advanceSequences(reference));
            Publication.publish(reference);
            open(cluster, reference);
        });
        return differences;
    }

    private static Map<Shard, Copy> copies(Cluster cluster) {
        List<Shard> shards = MapRecovery.run(cluster).serving();
        Map<Shard, Copy> copies = cluster.askReachable(shards, Copy::read);
        if (copies.isEmpty() && !shards.isEmpty()) {
            throw ErrorCode.UNREACHABLE.error("No shard can be reached to check the reference tables against");
        }
        return copies;
    }

    /** A restored server writes its log anew from where the backup ended, and a subscriber would skip what it has seen. */
    private static void open(Cluster cluster, Session reference) {
        dropSlots(cluster, reference);
        reference.execute(
                "UPDATE _fanfold.node SET rewound = false, copied_in = _fanfold.incarnation('_fanfold.node')");
    }

    private static void dropSlots(Cluster cluster, Session reference) {
        cluster.map().shards().forEach(shard -> Slot.drop(reference, cluster.slotName(shard.seed())));
    }
}
