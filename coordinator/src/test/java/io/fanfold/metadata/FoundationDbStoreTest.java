package io.fanfold.metadata;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.testing.TestServers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

@EnabledIfSystemProperty(named = "test.store", matches = "foundationdb")
class FoundationDbStoreTest extends StoreContract {
    @Override
    Optional<Path> clusterFile() {
        return TestServers.clusterFile();
    }

    @Test
    void anOutageEndsInAnErrorAndLosesNothing() {
        append("a");
        TestServers.foundationDb().freeze();
        try {
            assertThatThrownBy(() -> history(ChangeFeed.START)).hasMessageContaining("unavailable");
        } finally {
            TestServers.foundationDb().restart();
        }

        await().atMost(Duration.ofSeconds(60))
                .ignoreExceptions()
                .until(() -> history(ChangeFeed.START).equals(List.of("a")));
    }
}
