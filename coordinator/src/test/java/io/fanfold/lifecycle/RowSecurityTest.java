package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.literal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Rows that forced row-level security hides from Fanfold's role still count. */
class RowSecurityTest {
    private static final String LAYOUT = "{sharded: [orders], reference: [products]}";
    private static final SchemaFolder SCHEMA = Schemas.of(LAYOUT, """
            CREATE TABLE products (id integer PRIMARY KEY);
            CREATE TABLE orders (id bigserial PRIMARY KEY, product_id integer REFERENCES products);
            INSERT INTO products VALUES (1);
            ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY only_in ON orders FOR INSERT WITH CHECK (true);
            """);

    @Test
    void theyKeepTheirShardAndTheirReferenceRowAndNoCopyCanHideRows() {
        DatabaseUrl server = TestServers.newDatabase("");
        String role = "owner_" + server.database();
        Supplier<DatabaseUrl> owned = () -> new DatabaseUrl(
                role,
                server.host(),
                server.port(),
                TestServers.newDatabase("OWNER " + role).database());
        try (Session admin = TestServers.database(server).connect()) {
            // On PostgreSQL 15 only a superuser can subscribe, so the role is one until the shard has joined.
            admin.execute("CREATE ROLE " + role + " LOGIN SUPERUSER REPLICATION PASSWORD "
                    + literal(TestServers.password()) + "; GRANT SET ON PARAMETER session_replication_role TO " + role);
            try (TestCluster cluster =
                    new TestCluster(SCHEMA, owned.get(), List.of(owned.get()), TestServers.clusterFile())) {
                admin.execute("ALTER ROLE " + role + " NOSUPERUSER");
                Api api = cluster.api();
                cluster.onShard(0, "INSERT INTO orders (product_id) VALUES (1)");
                assertThat(cluster.sum("SELECT count(*) FROM orders"))
                        .as("the rows that the role sees")
                        .isZero();

                api.delete("/admin/v1/shards/s0").refused(409, "not empty", "orders");
                api.delete("/rest/v1/products?id=eq.1").refused(409, "orders_product_id_fkey");
                assertThatThrownBy(() -> cluster.migrate(Schemas.plus(
                                SCHEMA,
                                LAYOUT,
                                "ALTER TABLE products ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")))
                        .isInstanceOfSatisfying(
                                FanfoldException.class,
                                e -> assertThat(e.describe()).contains("NO FORCE ROW LEVEL SECURITY"));

                assertThat(cluster.sum("SELECT count(*) FROM pg_class WHERE relforcerowsecurity"))
                        .isOne();
            }
            admin.execute("ALTER ROLE " + role + " NOREPLICATION");
            assertThatThrownBy(() -> ClusterMigration.run(
                            TestServers.database(owned.get()), Optional.empty(), SCHEMA, line -> {}))
                    .hasMessageContaining("cannot open a replication connection");
        }
    }
}
