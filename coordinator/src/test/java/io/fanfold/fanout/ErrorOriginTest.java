package io.fanfold.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ErrorOriginTest {
    private static final String MESSAGE = "cached plan must not change; maxResultBuffer; _fanfold.fence()";

    private final TestCluster cluster = new TestCluster(
            Schemas.of("sharded: [t]", "CREATE TABLE t (id bigserial PRIMARY KEY, code text, late boolean, n int)"), 1);
    private final Api api = cluster.api();

    @BeforeAll
    void addTriggers() {
        cluster.onShard(0, """
                CREATE SEQUENCE calls;
                CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN
                    PERFORM nextval('calls');
                    CASE NEW.code
                        WHEN 'table' THEN INSERT INTO nowhere VALUES (1);
                        WHEN 'column' THEN PERFORM nothing FROM t;
                        WHEN 'field' THEN PERFORM NEW.nothing;
                        WHEN 'sleep' THEN PERFORM pg_sleep(60);
                        ELSE RAISE USING ERRCODE = NEW.code, MESSAGE = '%s', DETAIL = 'why', HINT = 'how';
                    END CASE;
                    RETURN NEW;
                END $$;
                CREATE TRIGGER early BEFORE INSERT ON t FOR EACH ROW WHEN (NOT NEW.late) EXECUTE FUNCTION act();
                CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.late)
                EXECUTE FUNCTION act();
                SELECT nextval('calls')
                """.formatted(MESSAGE));
    }

    @AfterAll
    void stop() {
        cluster.close();
    }

    @ParameterizedTest
    @CsvSource({
        "28000,403", "42501,403", "23505,409", "40001,409", "40P01,409", "08006,400", "57P01,400", "57014,400",
        "53300,400", "55P03,400", "3D000,400", "25P03,400", "25006,400", "42P01,400", "0A000,400", "XX000,400",
        "P0001,400", "U0001,400", "FF001,400", "FF002,400", "FF018,400"
    })
    void whatATriggerRaisesComesThroughAndIsNotTriedAgain(String code, int status) {
        for (boolean late : List.of(false, true)) {
            String row = "{\"code\": \"%s\", \"late\": %s}".formatted(code, late);
            for (String body : List.of(row, "[" + row + ", {\"code\": null, \"late\": null}]")) {
                long calls = cluster.sum("SELECT last_value FROM calls");

                assertThat(api.post("/rest/v1/t", body).expect(status).json())
                        .isEqualTo(Api.parse(
                                "{\"code\": \"%s\", \"message\": \"%s\", \"details\": \"why\", \"hint\": \"how\"}"
                                        .formatted(code, MESSAGE)));
                assertThat(cluster.sum("SELECT last_value FROM calls")).isEqualTo(calls + 1);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"table,42P01,nowhere", "column,42703,nothing", "field,42703,nothing"})
    void aNameThatATriggerMissesIsNoChangeOfSchema(String action, String code, String name) {
        api.post("/rest/v1/t", "{\"code\": \"" + action + "\", \"late\": false}")
                .refused(400, code, name);
    }

    @ParameterizedTest
    @CsvSource({"t RENAME TO gone,gone RENAME TO t", "t RENAME n TO gone,t RENAME gone TO n"})
    void ourOwnStatementIsTriedAgainUntilTheSchemaFitsIt(String change, String undo) {
        Node node = cluster.view().shards().get(0);
        try (Session session = cluster.connect(0)) {
            long errors = node.tally().errors().sum();
            session.execute("ALTER TABLE " + change);
            CompletableFuture<Api.Reply> read = CompletableFuture.supplyAsync(() -> api.get("/rest/v1/t?select=n"));
            await().pollInterval(Duration.ofMillis(5))
                    .until(() -> node.tally().errors().sum() > errors + 1);
            session.execute("ALTER TABLE " + undo);

            read.join().expect(200);
        }
    }

    @Test
    void aBackendThatEndsWithinATriggerIsALostConnection() {
        CompletableFuture<Api.Reply> write =
                CompletableFuture.supplyAsync(() -> api.post("/rest/v1/t", "{\"code\": \"sleep\", \"late\": false}"));
        await().atMost(Duration.ofSeconds(30)).until(() -> cluster.sum("""
                SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
                WHERE datname = current_database() AND wait_event = 'PgSleep'
                """) > 0);

        write.join().refused(504, "FF017", "Cannot reach shard s0");
    }

    @Test
    void aReadOnlyServerIsNoFaultOfTheClient() {
        try (Session session = cluster.connect(0)) {
            session.execute("SET default_transaction_read_only = on");
            assertThatThrownBy(() -> session.execute("INSERT INTO t DEFAULT VALUES"))
                    .isInstanceOfSatisfying(FanfoldException.class, e -> {
                        assertThat(e.kind()).isNotEqualTo(ErrorCode.UNREACHABLE);
                        assertThat(e.kind().httpStatus()).isEqualTo(503);
                        assertThat(e.code()).isEqualTo("25006");
                        assertThat(e.hint()).contains("standby");
                    });
        }
    }
}
