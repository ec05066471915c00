package io.fanfold.metadata;

import com.apple.foundationdb.tuple.Versionstamp;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * Evicts subscribers that have gone, and trims history that is past its retention and that every live subscriber has
 * read. It measures time in its own polls, so clocks need not agree. Any number may run at once.
 */
public final class FeedCollector {
    public static final Duration POLL_INTERVAL = FeedSubscriber.RENEWAL;
    static final int POLLS_UNTIL_EVICTION = 6;

    private final MetadataStore store;
    private final Duration retention;
    private final Deque<Head> heads = new ArrayDeque<>();
    private Versionstamp pastRetention = ChangeFeed.START;
    private Map<UUID, Sighting> sightings = Map.of();

    private record Sighting(String token, int pollsUnchanged) {}

    private record Head(Versionstamp position, long seenNanos) {}

    public FeedCollector(MetadataStore store, Duration retention) {
        this.store = store;
        this.retention = retention;
    }

    public void poll() {
        Versionstamp expired = noteHead(store.run(ChangeFeed::head));
        sightings = store.run(transaction -> {
            Map<UUID, Sighting> live = new HashMap<>();
            Versionstamp limit = expired;
            for (ChangeFeed.Subscriber subscriber : ChangeFeed.subscribers(transaction)) {
                Sighting before = sightings.get(subscriber.id());
                int unchanged =
                        before != null && before.token().equals(subscriber.token()) ? before.pollsUnchanged() + 1 : 0;
                if (unchanged >= POLLS_UNTIL_EVICTION) {
                    ChangeFeed.unsubscribe(transaction, subscriber.id());
                } else {
                    live.put(subscriber.id(), new Sighting(subscriber.token(), unchanged));
                    limit = Collections.min(List.of(limit, subscriber.position()));
                }
            }
            ChangeFeed.trimThrough(transaction, limit);
            return live;
        });
    }

    /** Returns the newest position that this collector saw at least the retention ago. A restart only keeps more. */
    private Versionstamp noteHead(Versionstamp head) {
        if (heads.isEmpty() || !heads.getLast().position().equals(head)) {
            heads.add(new Head(head, System.nanoTime()));
        }
        while (!heads.isEmpty() && System.nanoTime() - heads.getFirst().seenNanos() >= retention.toNanos()) {
            pastRetention = heads.removeFirst().position();
        }
        return pastRetention;
    }
}
