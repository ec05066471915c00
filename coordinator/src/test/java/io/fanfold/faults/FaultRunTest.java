package io.fanfold.faults;

import static io.fanfold.faults.Deployment.SHARDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.faults.History.Write;
import io.fanfold.testing.Api;
import io.fanfold.testing.TestServers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/**
 * Clients write and read while each {@linkplain Faults.Kind kind of fault} strikes once, in a random order, and the
 * checker looks after each. {@code -Dfaults.count}, {@code -Dfaults.seed} and {@code -Dfaults.kinds} make a longer or
 * another run.
 */
class FaultRunTest {
    private static final long SEED = Long.getLong("faults.seed", 1);
    private static final List<Faults.Kind> KINDS = System.getProperty("faults.kinds") == null
            ? List.of(Faults.Kind.values())
            : Arrays.stream(System.getProperty("faults.kinds").split(",", -1))
                    .map(Faults.Kind::valueOf)
                    .toList();

    private final History history = new History();

    @Test
    void nothingIsLostHalvedRepeatedOrWrong() {
        TestServers.clientProgram("pg_basebackup");
        try (Deployment deployment = new Deployment()) {
            long calm;
            try (Clients clients = new Clients(deployment, history, SEED)) {
                injectFaults(deployment, clients);
                calm = history.now();
                clients.awaitProgress();
                Deployment.until("an export ends", () -> history.exports.get() > 0);
            }
            System.out.println("Fault run: " + history);
            assertThat(check(deployment)).isEmpty();
            assertThat(history.pages.get()).isGreaterThan(history.exports.get());
            assertThatPlantedFaultsAreCaught(deployment, history.acknowledgedSince(calm));
        }
    }

    private void injectFaults(Deployment deployment, Clients clients) {
        Random random = new Random(SEED);
        Faults faults = new Faults(deployment, clients, history, random);
        List<Faults.Kind> kinds = new ArrayList<>(KINDS);
        for (int fault = 0; fault < Integer.getInteger("faults.count", kinds.size()); fault++) {
            if (fault % kinds.size() == 0) {
                Collections.shuffle(kinds, random);
            }
            Faults.Kind kind = kinds.get(fault % kinds.size());
            clients.awaitProgress();
            long start = System.nanoTime();
            faults.strike(kind, Duration.ofMillis(random.nextLong(fault < kinds.size() ? 3000 : 9000)));
            clients.awaitProgress();
            assertThat(clients.whilePaused(() -> check(deployment)))
                    .as("after fault %d, %s", fault + 1, kind)
                    .isEmpty();
            System.out.printf("Fault run: %s took %.1f s%n", kind, (System.nanoTime() - start) / 1e9);
        }
    }

    private List<String> check(Deployment deployment) {
        List<String> found = new ArrayList<>(history.check(deployment.settledRows()));
        deployment.shardsOutOfStep().forEach(seed -> found.add("a script did not run once on shard " + seed));
        return found;
    }

    /** @param recent writes since the last fault, which nothing excuses */
    private void assertThatPlantedFaultsAreCaught(Deployment deployment, List<Write> recent) {
        List<Write> entries = of("entries", recent);
        Write lost = entries.get(0);
        Write halved = entries.get(1);
        Write account = of("accounts", recent).get(0);
        Write label = of("labels", recent).get(0);
        for (Write write : List.of(lost, account, label)) {
            write.seeds().forEach(seed -> delete(deployment, write, seed));
        }
        delete(deployment, halved, Collections.min(halved.seeds()));
        Api api = deployment.admin();
        long id = api.ids("accounts", "{'count': 1}").get(0);
        history.addId("accounts", id, history.now());
        Write unknown =
                new Write(history.now(), "accounts", Set.of(), history.now(), History.Outcome.UNKNOWN, false, false);
        history.add(unknown);
        api.insert("accounts", "{'id': %d, 'write': %d}".formatted(id, unknown.number()));
        deployment.execute(4 % SHARDS, "DELETE FROM accounts WHERE n = 4");
        history.checkPage(api.feed("accounts?order=n").get("items").findValuesAsText("n"), 0, 20);
        deployment.execute(2, "UPDATE accounts SET scripts = scripts + 1");

        assertThat(check(deployment))
                .containsExactlyInAnyOrder(
                        "lost write " + lost.number(),
                        "half write " + halved.number(),
                        "lost write " + account.number(),
                        "lost write " + label.number(),
                        "repeated ID " + id + " of accounts",
                        "wrong page at 0",
                        "a script did not run once on shard 2");
    }

    private static List<Write> of(String table, List<Write> writes) {
        return writes.stream().filter(write -> write.table().equals(table)).toList();
    }

    private static void delete(Deployment deployment, Write write, int seed) {
        deployment.execute(seed, "DELETE FROM " + write.table() + " WHERE write = " + write.number());
    }
}
