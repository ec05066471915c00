package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.testing.Tripwire;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Whatever kills or freezes the process that migrates, joins or repairs, a coordinator carries on. */
class InterruptedMigrationTest {
    private static final String LAYOUT = "{sharded: [orders], reference: [products]}";
    private static final SchemaFolder START = Schemas.of(LAYOUT, """
            CREATE TABLE products (id serial PRIMARY KEY, price integer);
            CREATE TABLE orders (id bigserial PRIMARY KEY, product_id integer REFERENCES products);
            INSERT INTO products (price) VALUES (0);
            """);

    private final Tripwire wire = new Tripwire(TestServers.newDatabase(""));
    private final TestCluster cluster = new TestCluster(
            START,
            TestServers.newDatabase(""),
            List.of(TestServers.newDatabase(""), wire.url()),
            TestServers.clusterFile());
    private final Api api = cluster.api();

    @AfterEach
    void stop() throws IOException {
        try (wire) {
            cluster.close();
        }
    }

    @Test
    void aRunThatIsKilledBetweenItsCommitsIsFinishedOrUndoneByACoordinator() {
        record Kill(String script, String statement, Tripwire.Moment moment, int columns) {}
        SchemaFolder applied = START;
        cluster.onShard(1, "INSERT INTO orders (product_id) VALUES (1)");
        int price = 0;
        for (Kill kill : List.of(
                new Kill(
                        "ALTER TABLE products ADD a integer DEFAULT 7",
                        "PREPARE TRANSACTION",
                        Tripwire.Moment.ANSWER_LOST,
                        2),
                new Kill("ALTER TABLE products ADD b integer DEFAULT 7", "COMMIT PREPARED", Tripwire.Moment.INSTEAD, 4),
                new Kill(
                        "CREATE TEMP TABLE t (); ALTER TABLE products ADD c integer DEFAULT 7",
                        "_fanfold.raise_fence(0",
                        Tripwire.Moment.AFTER,
                        5))) {
            applied = Schemas.plus(applied, LAYOUT, kill.script());
            CompletableFuture<Cli> migrate = new CompletableFuture<>();
            Runnable end = () -> migrate.join().close();
            // A shard that cannot be prepared gets a plain COMMIT, of which it sees many. This one follows the fence.
            CompletableFuture<Void> sprung = kill.moment() == Tripwire.Moment.AFTER
                    ? wire.set(
                            kill.statement(), kill.moment(), () -> wire.set("COMMIT\0", Tripwire.Moment.INSTEAD, end))
                    : wire.set(kill.statement(), kill.moment(), end);
            migrate.complete(cluster.cli("migrate", "--schema=" + Schemas.write(applied)));
            sprung.join();
            migrate.join().exits(137);

            await().atMost(Duration.ofSeconds(30))
                    .untilAsserted(() -> assertThat(
                                    api.feed("orders?select=products(*)").at("/items/0/products"))
                            .hasSize(kill.columns()));
            api.patch("/rest/v1/products?id=eq.1", "{\"price\": " + ++price + "}")
                    .expect(204);
            cluster.migrate(applied);

            assertThat(cluster.onEachShard("SELECT price FROM products")).containsExactly((long) price, (long) price);
        }
    }

    @Test
    void theLocksOfAFrozenRepairEnd() {
        cluster.onShard(1, "SET session_replication_role = replica; UPDATE products SET price = 9");
        CompletableFuture<Cli> repair = new CompletableFuture<>();
        CompletableFuture<Void> frozen = wire.set(
                "IN EXCLUSIVE MODE", Tripwire.Moment.AFTER, () -> repair.join().signal("STOP"));
        repair.complete(cluster.cli("reference", "repair"));
        frozen.join();

        CompletableFuture.supplyAsync(
                        () -> cluster.migrate(Schemas.plus(START, LAYOUT, "ALTER TABLE products ADD a integer")))
                .orTimeout(90, TimeUnit.SECONDS)
                .join();
        repair.join().signal("CONT");

        repair.join().exits(1);
        await().ignoreExceptions()
                .until(() -> api.get("/rest/v1/products?select=a").status() == 200);
        api.patch("/rest/v1/products?id=eq.1", "{\"a\": 1}").expect(204);
        assertThat(cluster.onEachShard("SELECT price + a FROM products")).containsExactly(1L, 1L);
    }
}
