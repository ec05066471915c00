package io.fanfold.faults;

import static io.fanfold.faults.Deployment.PROCESSES;
import static io.fanfold.faults.Deployment.SHARDS;
import static io.fanfold.faults.Deployment.until;
import static io.fanfold.schema.SystemSchema.REFERENCE_SEED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.local.LocalPostgres;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import io.fanfold.testing.Backups;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestServers;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** What strikes the cluster while its clients work, each with what the manual tells the operator to do about it. */
record Faults(Deployment deployment, Clients clients, History history, Random random) {
    enum Kind {
        KILL_PROCESS,
        FREEZE_PROCESS,
        KILL_STORE,
        FREEZE_STORE,
        KILL_SHARD,
        FREEZE_SHARD,
        KILL_BACKEND,
        KILL_MIGRATE,
        ADD_AND_REMOVE_SHARD,
        PROMOTE_LAGGING_STANDBY,
        RESTORE_SHARD,
        RESTORE_SHARD_TO_LATEST,
        RESTORE_REFERENCE,
        RESTORE_REFERENCE_TO_LATEST
    }

    /** @param outage how long what is killed or frozen stays so */
    void strike(Kind kind, Duration outage) {
        int seed = random.nextInt(SHARDS);
        int index = random.nextInt(PROCESSES);
        LocalPostgres shard = deployment.server(seed);
        Cli process = deployment.process(index);
        switch (kind) {
            case KILL_PROCESS -> interrupt(process::close, outage, () -> deployment.launch(index));
            case FREEZE_PROCESS -> interrupt(() -> process.signal("STOP"), outage, () -> process.signal("CONT"));
            case KILL_STORE, FREEZE_STORE -> interruptStore(kind == Kind.KILL_STORE, outage);
            case KILL_SHARD -> interrupt(shard::kill, outage, shard::start);
            case FREEZE_SHARD -> interrupt(shard::freeze, outage, shard::thaw);
            case KILL_BACKEND ->
                List.of(shard, deployment.server(REFERENCE_SEED)).forEach(this::killBackend);
            case KILL_MIGRATE -> killMigrate();
            case ADD_AND_REMOVE_SHARD -> removeShard(addShard());
            case PROMOTE_LAGGING_STANDBY -> promoteLaggingStandby(seed);
            case RESTORE_SHARD -> restoreShardToBeforeAMigration(seed);
            case RESTORE_SHARD_TO_LATEST -> restoreToLatest(shard);
            case RESTORE_REFERENCE -> restoreReferenceToBeforeAJoin();
            case RESTORE_REFERENCE_TO_LATEST -> {
                restoreToLatest(deployment.server(REFERENCE_SEED));
                recoverReference();
            }
        }
    }

    private static void interrupt(Runnable stop, Duration outage, Runnable resume) {
        stop.run();
        LockSupport.parkNanos(outage.toNanos());
        resume.run();
    }

    private void interruptStore(boolean kill, Duration outage) {
        LocalPostgres reference = deployment.server(REFERENCE_SEED);
        if (TestServers.FOUNDATIONDB) {
            interrupt(
                    TestServers.foundationDb()::freeze,
                    outage,
                    kill ? TestServers.foundationDb()::restart : TestServers.foundationDb()::thaw);
        } else {
            interrupt(kill ? reference::kill : reference::freeze, outage, kill ? reference::start : reference::thaw);
        }
    }

    private void killBackend(LocalPostgres server) {
        server.killBackend();
        Backups.awaitWritable(server);
        clients.awaitProgress();
    }

    /** Once while the script runs, and once when the first database has committed it. */
    private void killMigrate() {
        String column = deployment.addScript();
        killMigrateWhen("SELECT true FROM pg_locks WHERE relation = 'accounts'::regclass"
                + " AND mode = 'AccessExclusiveLock' UNION SELECT true FROM pg_attribute WHERE attname = '" + column
                + "'");
        killMigrateWhen("SELECT true FROM pg_attribute WHERE attname = '" + column + "'");
        deployment.cluster().migrate(deployment.schema());
    }

    private void killMigrateWhen(String moment) {
        try (Session reference = deployment.connect(REFERENCE_SEED);
                Session shard = deployment.connect(random.nextInt(SHARDS));
                Cli migrate = deployment.cluster().cli("migrate", "--schema=" + Schemas.write(deployment.schema()))) {
            await().pollInterval(Duration.ofMillis(2))
                    .atMost(Duration.ofSeconds(120))
                    .untilAsserted(() -> assertThat(reference.test(moment) || shard.test(moment))
                            .as(migrate::output)
                            .isTrue());
        }
        clients.awaitProgress();
    }

    /** Returns its seed, once it has rows. */
    private int addShard() {
        DatabaseUrl url = TestServers.newDatabase(deployment.server(0).url(), "");
        String body = "{\"name\": \"%s\", \"url\": \"%s\"}".formatted(url.database(), url);
        int seed = patiently(() -> deployment.admin().post("/admin/v1/shards", body))
                .expect(202)
                .json()
                .at("/seeds/0")
                .asInt();
        long start = history.now();
        until(
                "the new shard takes rows",
                () -> history.acknowledgedSince(start).stream()
                                .filter(write -> write.seeds().contains(seed))
                                .count()
                        > 10);
        assertThat(deployment.databases().put(seed, url))
                .as("the earlier holder of seed %d", seed)
                .isNull();
        return seed;
    }

    /** Empties and removes it by turns, at first while it still takes rows, so that removals race with inserts. */
    private void removeShard(int seed) {
        Api admin = deployment.admin();
        String shard = "/admin/v1/shards/" + deployment.databases().get(seed).database();
        String rows = "/rest/v1/accounts?id=gte." + Ids.first(seed) + "&id=lte." + Ids.last(seed);
        for (int round = 0; ; round++) {
            if (round == 3) {
                patiently(() -> admin.patch(shard, "{\"priority\": 0}")).expect(200);
            }
            JsonNode deleted = clients.whilePaused(() -> {
                JsonNode gone = patiently(() -> admin.delete(rows, "Prefer", "return=representation"))
                        .expect(200)
                        .json();
                gone.forEach(row -> history.addDeletion(row.get("write").asLong()));
                return gone;
            });
            Api.Reply removal = patiently(() -> admin.delete(shard));
            if (removal.status() == 200) {
                deployment.databases().remove(seed);
                return;
            }
            removal.refused(409, "not empty");
            assertThat(round)
                    .as("rounds, of which the last deleted %s", deleted)
                    .isLessThan(10);
        }
    }

    private void promoteLaggingStandby(int seed) {
        Backups.Standby standby = Backups.standby(deployment.server(seed));
        deployment.stopAtEnd(standby.server());
        clients.awaitProgress();
        long cut = history.now();
        standby.fallBehind();
        lose(seed, cut);
        deployment.place(seed, standby.promote());
        String body = "{\"url\": \"" + standby.server().url() + "\"}";
        patiently(() -> deployment.admin().patch("/admin/v1/shards/s" + seed, body))
                .expect(200);
    }

    private void restoreShardToBeforeAMigration(int seed) {
        long start = history.now();
        Backups.Backup backup = Backups.take(deployment.server(seed));
        deployment.addScript();
        deployment.cluster().migrate(deployment.schema());
        lose(seed, start);
        backup.restore();
        deployment.cluster().migrate(deployment.schema());
    }

    private void restoreReferenceToBeforeAJoin() {
        long start = history.now();
        Backups.Backup backup = Backups.take(deployment.server(REFERENCE_SEED));
        int joined = addShard();
        lose(REFERENCE_SEED, start);
        if (!TestServers.FOUNDATIONDB) {
            history.addLoss(History.STORE, start);
        }
        backup.restore();
        recoverReference();
        clients.awaitProgress();
        removeShard(joined);
    }

    private void restoreToLatest(LocalPostgres server) {
        Backups.Backup backup = Backups.take(server);
        clients.awaitProgress();
        backup.restoreToLatest(Duration.ofMillis(300));
    }

    private void recoverReference() {
        deployment.cluster().cli("reference", "repair").exits(0);
    }

    /** Lets the database take more writes, and kills it, with leave to lose what it has committed since {@code moment}. */
    private void lose(int seed, long moment) {
        clients.awaitProgress();
        deployment.server(seed).kill();
        history.addLoss(seed, moment);
    }

    /** As an operator does, who is told that nothing was changed and to try again. */
    private static Api.Reply patiently(Supplier<Api.Reply> call) {
        return await().pollDelay(Duration.ZERO)
                .atMost(Duration.ofSeconds(120))
                .until(call::get, reply -> reply.status() != 503);
    }
}
