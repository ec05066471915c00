package io.fanfold.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.database.Session;
import io.fanfold.testing.TestServers;
import io.fanfold.testing.Tripwire;
import io.fanfold.topology.MapChange;
import io.fanfold.topology.ShardMapLayer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class PostgresStoreTest extends StoreContract {
    @Override
    Optional<Path> clusterFile() {
        return Optional.empty();
    }

    @Test
    void aCommitWhoseAnswerIsLostIsTriedAgainAndMadeOnce() throws IOException {
        UUID changeId = UUID.randomUUID();
        try (Tripwire wire = new Tripwire(reference.url());
                MetadataStore relayed = MetadataStores.open(TestServers.database(wire.url()), Optional.empty())) {
            CompletableFuture<Void> lost = wire.set("commit_metadata", Tripwire.Moment.ANSWER_LOST, () -> {});

            relayed.run(transaction -> ShardMapLayer.update(
                    transaction, changeId, MapChange.Type.SCHEMA_MIGRATED, map -> Optional.empty()));

            assertThat(lost).isDone();
            assertThat(history(ChangeFeed.START)).hasSize(1);
        }
    }

    @Test
    void aChangeMadeWhileTheListenerIsAwayStillWakesASubscriber() {
        try (FeedSubscriber subscriber = new FeedSubscriber(store, ChangeFeed.START);
                Session session = reference.connect()) {
            subscriber.next(Duration.ofMillis(500));
            CompletableFuture<Void> watch = store.run(ChangeFeed::watch);
            assertThat(
                            session.test(
                                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"))
                    .isTrue();
            append("a");

            assertThat(watch).succeedsWithin(Duration.ofSeconds(5));
        }
    }
}
