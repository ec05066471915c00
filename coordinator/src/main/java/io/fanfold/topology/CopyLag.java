package io.fanfold.topology;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Node;
import io.fanfold.schema.SystemSchema;
import io.fanfold.schema.Table;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Which shards' copies of the reference tables this coordinator knows to be stale, by the positions in their logs. */
public final class CopyLag {
    /** A change may take this long to reach a copy before that counts as stale. */
    private static final long GRACE_NANOS = 2_000_000_000L;
    /** For this long a request waits for a stale copy, which may only have restarted. */
    private static final long WORTH_WAITING_NANOS = 10_000_000_000L;

    private record Sighting(long position, long nanos) {}

    private final Deque<Sighting> source = new ArrayDeque<>();
    private final Map<Integer, Long> applied = new ConcurrentHashMap<>();
    private final Map<Integer, Long> staleSinceNanos = new ConcurrentHashMap<>();
    private volatile long due;
    private volatile Set<String> readers = Set.of();

    void note(Node node, long position) {
        long now = System.nanoTime();
        if (node.seed() == SystemSchema.REFERENCE_SEED) {
            if (source.isEmpty()) {
                due = position;
            }
            source.add(new Sighting(position, now));
            while (now - source.getFirst().nanos() > GRACE_NANOS) {
                due = source.removeFirst().position();
            }
        } else if (position >= due) {
            applied.put(node.seed(), position);
            staleSinceNanos.remove(node.seed());
        } else {
            applied.put(node.seed(), position);
            staleSinceNanos.putIfAbsent(node.seed(), now);
        }
    }

    void noteReaders(Set<String> tables) {
        readers = tables;
    }

    /** Whether the table's triggers, defaults or policies may read the copies. */
    public boolean isReadBy(Table table) {
        return readers.contains(table.name());
    }

    public boolean isStale(int seed) {
        Long position = applied.get(seed);
        return position != null && position < due;
    }

    /** Fails unless a read may use the node's reference tables. */
    public void require(Node node) {
        if (isStale(node.seed())) {
            long now = System.nanoTime();
            boolean recent = now - staleSinceNanos.getOrDefault(node.seed(), now) < WORTH_WAITING_NANOS;
            throw (recent ? ErrorCode.STALE_VIEW : ErrorCode.UNREACHABLE)
                    .error("The copy of the reference tables on shard " + node.name() + " is out of date")
                    .withHint("Replication is behind, or has stopped. See fanfold status.");
        }
    }
}
