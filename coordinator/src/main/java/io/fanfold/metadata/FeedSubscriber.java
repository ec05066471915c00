package io.fanfold.metadata;

import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.error.FanfoldException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Follows the change feed by watch, and keeps the collector from trimming what it has yet to read. For one thread. */
public final class FeedSubscriber implements AutoCloseable {
    /** A token is renewed this often; {@link FeedCollector} waits several times as long before it evicts. */
    static final Duration RENEWAL = Duration.ofSeconds(10);

    private static final Logger LOG = LoggerFactory.getLogger(FeedSubscriber.class);

    private final MetadataStore store;
    private final UUID id = UUID.randomUUID();
    private Versionstamp position;
    private long renewalDueNanos = System.nanoTime();

    private record Poll(List<ChangeFeed.Entry> entries, CompletableFuture<Void> signal) {}

    public FeedSubscriber(MetadataStore store, Versionstamp position) {
        this.store = store;
        this.position = position;
    }

    /** Goes on from the instant of a state that the caller has loaded afresh. */
    public void seek(Versionstamp newPosition) {
        position = newPosition;
    }

    /** The next changes, as soon as there are any; none if {@code patience} runs out or the thread is interrupted. */
    public List<ChangeFeed.Entry> next(Duration patience) {
        long deadline = System.nanoTime() + patience.toNanos();
        while (true) {
            if (System.nanoTime() - renewalDueNanos >= 0) {
                store.write(transaction -> ChangeFeed.renew(transaction, id, position));
                renewalDueNanos = System.nanoTime() + RENEWAL.toNanos();
            }
            Poll poll = store.run(transaction -> {
                List<ChangeFeed.Entry> entries = ChangeFeed.readAfter(transaction, position);
                return new Poll(entries, entries.isEmpty() ? ChangeFeed.watch(transaction) : new CompletableFuture<>());
            });
            if (!poll.entries().isEmpty()) {
                position = poll.entries().get(poll.entries().size() - 1).position();
                return poll.entries();
            }
            boolean fired = Watches.await(poll.signal(), Math.min(deadline, renewalDueNanos) - System.nanoTime());
            if (!fired
                    && (System.nanoTime() - deadline >= 0
                            || Thread.currentThread().isInterrupted())) {
                return List.of();
            }
        }
    }

    @Override
    public void close() {
        try {
            store.write(transaction -> ChangeFeed.unsubscribe(transaction, id));
        } catch (FanfoldException e) {
            LOG.debug("Left for the collector to evict", e);
        }
    }
}
