package io.fanfold.http;

import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.metadata.ChangeFeed;
import io.fanfold.metadata.FeedCursor;
import io.fanfold.metadata.FeedSubscriber;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.render.Bytes;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.Shard;
import io.fanfold.topology.ShardMapLayer;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The change feed as pages of JSON and as server-sent events, and the state to start following it from. */
public final class ChangeApi implements AutoCloseable {
    private static final int MOST_STREAMS = 100;
    /** Only a write shows that a client has gone. */
    private static final Duration HEARTBEAT = Duration.ofSeconds(10);

    private final MetadataStore store;

    private final ShardViews views;
    private final Semaphore places = new Semaphore(MOST_STREAMS);
    private final Set<Thread> streams = new HashSet<>();

    record Change(
            String type,
            String cursor,
            long version,
            @Nullable ShardState shard) {}

    record ShardState(
            String name,
            List<Integer> seeds,
            String url,
            @Nullable String referenceUrl,
            int priority,
            boolean readOnly,
            String state,
            @Nullable String error) {}

    record Changes(List<Change> changes, String cursor) {}

    record State(List<ShardViews.ShardView> shards, long version, String cursor) {}

    private record Start(Versionstamp position, List<ChangeFeed.Entry> entries) {}

    public ChangeApi(MetadataStore store, ShardViews views) {
        this.store = store;

        this.views = views;
    }

    public void addTo(Router router) {
        router.add(HandlerType.GET, "/admin/v1/changes", Tokens.Access.ADMIN, this::changes);
        router.add(HandlerType.GET, "/admin/v1/state", Tokens.Access.ADMIN, exchange -> {
            ShardMapLayer.Snapshot now = store.run(ShardMapLayer::snapshot);
            exchange.sendJson(
                    200, new State(views.fresh(now.map()), now.map().header().version(), cursor(now.position())));
        });
    }

    /** Ends the streams, which would otherwise keep the server from draining. */
    @Override
    public synchronized void close() {
        places.drainPermits();
        streams.forEach(Thread::interrupt);
    }

    private void changes(Exchange exchange) throws IOException {
        Optional<Versionstamp> given = Stream.of(
                        exchange.context().header("Last-Event-ID"),
                        exchange.context().queryParam("cursor"))
                .filter(text -> text != null && !text.isEmpty())
                .findFirst()
                .map(text -> FeedCursor.parse(text, store));
        Start start = store.run(transaction -> {
            Versionstamp position = given.orElseGet(() -> ChangeFeed.horizon(transaction));
            if (position.compareTo(ChangeFeed.head(transaction)) > 0) {
                throw ChangeFeed.outOfSync("The cursor is ahead of the feed, whose store may have been restored");
            }
            return new Start(position, ChangeFeed.readAfter(transaction, position));
        });
        if (exchange.header("Accept").contains("text/event-stream")
                && exchange.context().method().equals(HandlerType.GET)) {
            stream(exchange, start.position());
            return;
        }
        List<Change> changes = start.entries().stream().map(this::change).toList();
        exchange.sendJson(
                200,
                new Changes(
                        changes,
                        changes.isEmpty()
                                ? cursor(start.position())
                                : changes.get(changes.size() - 1).cursor()));
    }

    private void stream(Exchange exchange, Versionstamp from) throws IOException {
        if (!places.tryAcquire()) {
            throw ErrorCode.OVERLOADED.error(
                    "This coordinator is sending " + MOST_STREAMS + " streams of changes already");
        }
        exchange.context().contentType("text/event-stream; charset=utf-8").header("Cache-Control", "no-store");
        OutputStream out = exchange.uncompressedOutput();
        try (FeedSubscriber subscriber = new FeedSubscriber(store, from)) {
            follow(subscriber, out);
        } catch (FanfoldException e) {
            new Bytes(256)
                    .add("event: error\ndata: ")
                    .add(Router.ErrorBody.of(e))
                    .add("\n\n")
                    .drainTo(out);
        } finally {
            places.release();
        }
    }

    private void follow(FeedSubscriber subscriber, OutputStream out) throws IOException {
        synchronized (this) {
            streams.add(Thread.currentThread());
        }
        try {
            for (List<ChangeFeed.Entry> entries = List.of();
                    !Thread.currentThread().isInterrupted();
                    entries = subscriber.next(HEARTBEAT)) {
                Bytes events = new Bytes(512).add(entries.isEmpty() ? ":\n\n" : "");
                entries.stream()
                        .map(this::change)
                        .forEach(change -> events.add("id: " + change.cursor() + "\ndata: ")
                                .add(Json.write(change))
                                .add("\n\n"));
                events.drainTo(out);
                out.flush();
            }
        } finally {
            synchronized (this) {
                streams.remove(Thread.currentThread());
                Thread.interrupted();
            }
        }
    }

    private Change change(ChangeFeed.Entry entry) {
        MapChange change = MapChange.of(entry);
        Shard shard = change.shard();
        return new Change(
                change.type().name().toLowerCase(Locale.ROOT),
                cursor(entry.position()),
                change.header().version(),
                shard == null
                        ? null
                        : new ShardState(
                                shard.name(),
                                shard.seeds(),
                                shard.url(),
                                shard.referenceUrl(),
                                shard.priority(),
                                shard.readOnly(),
                                shard.joining() ? "joining" : "active",
                                shard.error()));
    }

    private String cursor(Versionstamp position) {
        return new FeedCursor(store.id(), position).toString();
    }
}
