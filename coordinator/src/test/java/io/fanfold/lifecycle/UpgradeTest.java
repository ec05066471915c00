package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.FormatOneCluster;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a cluster of format 1 may hold, and today's rules refuse. */
class UpgradeTest {
    @Test
    void aTriggerThatSeesOneShardIsNamedAndServesUntilItIsListed() {
        SchemaFolder stored = FormatOneCluster.SCHEMA;
        try (TestCluster cluster = FormatOneCluster.upgraded()) {
            Api api = cluster.api();
            List<String> status = List.of("status", "--server=http://127.0.0.1:" + api.port());
            String script = "ALTER TABLE orders ADD extra integer";

            assertThat(new Cli(Map.of(), status).exits(1))
                    .contains("trigger limit_orders", "shard_local: [limit_orders]")
                    .doesNotContain("touch");
            assertThat(cluster.migrate(stored)).anyMatch(line -> line.contains("shard_local: [limit_orders]"));
            assertThatThrownBy(() -> cluster.migrate(Schemas.plus(stored, stored.layoutText(), script)))
                    .isInstanceOfSatisfying(
                            FanfoldException.class,
                            e -> assertThat(e.describe()).contains("shard_local: [limit_orders]"));
            for (int i = 0; i < 20; i++) {
                cluster.onShard(i % 2, "INSERT INTO orders (customer) VALUES ('new')");
                api.insert("orders", "{'customer': 'new'}");
            }
            List<String> invoices =
                    api.get("/rest/v1/orders?customer=eq.new").json().findValuesAsText("invoice");
            assertThat(invoices)
                    .hasSize(40)
                    .doesNotHaveDuplicates()
                    .doesNotContainAnyElementsOf(
                            api.get("/rest/v1/orders?customer=neq.new").json().findValuesAsText("invoice"));

            cluster.migrate(Schemas.plus(stored, stored.layoutText() + "shard_local: [limit_orders]\n", script));

            await().atMost(Duration.ofSeconds(30))
                    .until(() -> api.get("/admin/v1/shards")
                            .json()
                            .findValuesAsText("schema_drift")
                            .equals(List.of("false", "false")));
            assertThat(new Cli(Map.of(), status).exits(0)).contains("All is well");
        }
    }
}
