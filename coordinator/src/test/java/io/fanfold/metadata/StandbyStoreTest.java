package io.fanfold.metadata;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.local.LocalPostgres;
import io.fanfold.testing.Backups;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class StandbyStoreTest {
    @Test
    void aServerInRecoveryAnswersNoRead() {
        LocalPostgres primary = TestServers.newServers(1).get(0);
        try (TestCluster cluster = new TestCluster(Schemas.LIBRARY, primary.url(), List.of(), Optional.empty());
                Cluster opened = cluster.open()) {
            opened.store().write(transaction -> Ticks.advance(transaction, 0, 7));
            Backups.Standby standby = Backups.standby(primary);
            try (MetadataStore store = new PostgresStore(
                    TestServers.database(standby.server().url()), opened.store().id())) {
                assertThatThrownBy(() -> store.run(Ticks::now))
                        .isInstanceOfSatisfying(
                                FanfoldException.class,
                                e -> assertThat(e.kind()).isEqualTo(ErrorCode.STORE_UNAVAILABLE));

                standby.promote();

                await().atMost(Duration.ofSeconds(60))
                        .ignoreException(FanfoldException.class)
                        .until(() -> store.run(Ticks::now) == 7);
            } finally {
                standby.server().stop();
            }
        } finally {
            primary.stop();
        }
    }
}
