package io.fanfold.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.database.Database;
import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SystemSchema;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.ShardMap;
import io.fanfold.topology.ShardMapLayer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What both stores, and the change feed on each, must do. */
abstract class StoreContract {
    private static final Duration SOON = Duration.ofSeconds(5);

    protected MetadataStore store;
    protected Database reference;

    abstract Optional<Path> clusterFile();

    @BeforeEach
    void create() {
        reference = TestServers.database(TestServers.newDatabase(""));
        try (Session session = reference.connect()) {
            session.transaction(() -> {
                SystemSchema.install(
                        session, new SystemSchema.Identity(UUID.randomUUID(), SystemSchema.REFERENCE_SEED));
                MetadataStores.create(session, clusterFile());
            });
        }
        store = MetadataStores.open(reference, clusterFile());
    }

    @AfterEach
    void close() {
        store.close();
    }

    @Test
    void readsRangesInKeyOrder() {
        store.write(transaction -> List.of(300, -1, 2, 70_000)
                .forEach(n -> transaction.set(numbers(transaction).pack(n), new byte[] {1})));
        store.write(
                transaction -> transaction.clear(Span.key(numbers(transaction).pack(2))));

        List<List<Long>> read = store.run(transaction -> {
            Span all = Span.of(numbers(transaction));
            return transaction
                    .readAll(List.of(
                            all,
                            all.last(2),
                            all.after(numbers(transaction).pack(-1)).first(1)))
                    .stream()
                    .map(pairs -> pairs.stream()
                            .map(pair ->
                                    numbers(transaction).unpack(pair.getKey()).getLong(0))
                            .toList())
                    .toList();
        });

        assertThat(read).containsExactly(List.of(-1L, 300L, 70_000L), List.of(70_000L, 300L), List.of(300L));
    }

    @Test
    void aHandlerThatThrowsWritesNothing() {
        assertThatThrownBy(() -> store.write(transaction -> {
                    ChangeFeed.append(transaction, UUID.randomUUID(), new byte[] {1});
                    throw ErrorCode.CONFLICT.error("no");
                }))
                .hasMessage("no");

        assertThat(history(ChangeFeed.START)).isEmpty();
    }

    @Test
    void aKeyThatAppearsInARangeThatWasReadIsAConflict() {
        AtomicInteger runs = new AtomicInteger();

        int seen = store.run(transaction -> {
            int count = transaction.read(Span.of(numbers(transaction))).size();
            if (runs.incrementAndGet() == 1) {
                store.write(other -> other.set(numbers(other).pack(1), new byte[0]));
            }
            transaction.set(transaction.keys().mapHeader(), new byte[0]);
            return count;
        });

        assertThat(List.of(runs.get(), seen)).containsExactly(2, 1);
    }

    @Test
    void concurrentWritersAreSeenOnceEachAndInCommitOrder() {
        List<String> followed = new ArrayList<>();
        CompletableFuture<Void> follower = CompletableFuture.runAsync(() -> {
            try (FeedSubscriber subscriber = new FeedSubscriber(store, ChangeFeed.START)) {
                while (followed.size() < 60) {
                    subscriber.next(SOON).forEach(entry -> followed.add(new String(entry.change(), UTF_8)));
                }
            }
        });

        Parallel.each(
                List.of(1, 2, 3, 4),
                writer -> IntStream.range(0, 15)
                        .forEach(i -> store.write(transaction -> {
                            byte[] key = numbers(transaction).pack(0);
                            long next = transaction
                                    .get(key)
                                    .map(value -> Tuple.fromBytes(value).getLong(0))
                                    .orElse(0L);
                            transaction.set(key, Tuple.from(next + 1).pack());
                            ChangeFeed.append(
                                    transaction,
                                    UUID.randomUUID(),
                                    Long.toString(next).getBytes(UTF_8));
                        })));

        follower.orTimeout(30, TimeUnit.SECONDS).join();
        assertThat(followed)
                .isEqualTo(IntStream.range(0, 60).mapToObj(Integer::toString).toList());
    }

    @Test
    void aChangeWhoseCommitResultWasUnknownIsMadeOnce() {
        UUID changeId = UUID.randomUUID();
        Function<MetadataTransaction, ShardMap> handler = transaction ->
                ShardMapLayer.update(transaction, changeId, MapChange.Type.SCHEMA_MIGRATED, map -> Optional.empty());

        // After an unknown result, the store runs the handler again although its first run did commit.
        store.run(handler);

        assertThat(store.run(handler).header().version()).isEqualTo(1);
        assertThat(history(ChangeFeed.START)).hasSize(1);
    }

    @Test
    void aWatchFiresForAChangeAfterItsSnapshotAndNotBefore() {
        // The first watch may fire when its listener connects.
        try (FeedSubscriber subscriber = new FeedSubscriber(store, ChangeFeed.START)) {
            assertThat(subscriber.next(Duration.ofMillis(500))).isEmpty();
        }
        CompletableFuture<Void> quiet = store.run(ChangeFeed::watch);
        assertThatThrownBy(() -> quiet.get(MetadataStore.TIMEOUT.toMillis() + 300, TimeUnit.MILLISECONDS))
                .isInstanceOf(TimeoutException.class);

        CompletableFuture<Void> raced = store.run(transaction -> {
            ChangeFeed.head(transaction);
            append("a");
            return ChangeFeed.watch(transaction);
        });

        assertThat(quiet).succeedsWithin(SOON);
        assertThat(raced).succeedsWithin(SOON);
    }

    @Test
    void aSubscriberBehindTheHorizonIsToldSo() {
        Versionstamp first = append("a");
        Versionstamp second = append("b");
        new FeedCollector(store, Duration.ZERO).poll();
        append("c");

        assertThatThrownBy(() -> new FeedSubscriber(store, first).next(SOON))
                .isInstanceOfSatisfying(
                        FanfoldException.class, e -> assertThat(e.kind()).isEqualTo(ErrorCode.OUT_OF_SYNC));
        assertThat(history(second)).containsExactly("c");
        assertThat(store.<Versionstamp>run(ChangeFeed::horizon)).isEqualTo(second);
    }

    @Test
    void historyIsKeptForItsRetention() {
        append("a");
        FeedCollector collector = new FeedCollector(store, Duration.ofHours(1));
        IntStream.range(0, 3).forEach(i -> collector.poll());

        assertThat(history(ChangeFeed.START)).containsExactly("a");
    }

    @Test
    void aSilentSubscriberHoldsHistoryUntilItIsEvicted() {
        Versionstamp position = append("a");
        append("b");
        store.write(transaction -> ChangeFeed.renew(transaction, UUID.randomUUID(), position));
        FeedCollector collector = new FeedCollector(store, Duration.ZERO);

        IntStream.range(0, FeedCollector.POLLS_UNTIL_EVICTION).forEach(i -> collector.poll());
        assertThat(history(position)).containsExactly("b");

        collector.poll();
        assertThat(store.<List<ChangeFeed.Subscriber>>run(ChangeFeed::subscribers))
                .isEmpty();
        assertThatThrownBy(() -> history(position)).hasMessageContaining("no longer kept");
    }

    @Test
    void aSubscriberThatRenewsDuringCollectionIsSpared() {
        Versionstamp position = append("a");
        append("b");
        UUID subscriber = UUID.randomUUID();
        Runnable renew = () -> store.write(transaction -> ChangeFeed.renew(transaction, subscriber, position));
        renew.run();
        AtomicInteger untilRenewal = new AtomicInteger(-1);
        FeedCollector collector = new FeedCollector(
                new MetadataStore() {
                    @Override
                    public UUID id() {
                        return store.id();
                    }

                    @Override
                    public <T> T run(Function<MetadataTransaction, T> handler) {
                        return store.run(transaction -> {
                            T result = handler.apply(transaction);
                            if (untilRenewal.decrementAndGet() == 0) {
                                renew.run();
                            }
                            return result;
                        });
                    }

                    @Override
                    public void close() {}
                },
                Duration.ZERO);
        IntStream.range(0, FeedCollector.POLLS_UNTIL_EVICTION).forEach(i -> collector.poll());

        // A poll's second transaction evicts. The renewal falls between its reads and its commit.
        untilRenewal.set(2);
        collector.poll();

        assertThat(untilRenewal).as("the eviction conflicted, and ran again").hasValue(-1);
        assertThat(history(position)).containsExactly("b");
    }

    protected Versionstamp append(String change) {
        store.write(transaction -> ChangeFeed.append(transaction, UUID.randomUUID(), change.getBytes(UTF_8)));
        return store.run(ChangeFeed::head);
    }

    protected List<String> history(Versionstamp after) {
        return store.run(transaction -> ChangeFeed.readAfter(transaction, after)).stream()
                .map(entry -> new String(entry.change(), UTF_8))
                .toList();
    }

    private static Subspace numbers(MetadataTransaction transaction) {
        return transaction.keys().root().get("numbers");
    }
}
