package io.fanfold.cli;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "status",
        description = "Says what is wrong with the cluster, and what to do about it.",
        footer = "%nExample:%n  FANFOLD_ADMIN_TOKEN=... fanfold status --server http://127.0.0.1:8080")
final class StatusCommand implements Callable<Integer> {
    private static final long WORRYING_LAG_BYTES = 64L << 20;

    @Mixin
    private Remote remote;

    @Mixin
    private OutputOption output;

    record Problem(String problem, String remedy) {}

    record Status(boolean healthy, List<Problem> problems, JsonNode shards) {}

    @Override
    public Integer call() {
        JsonNode shards = remote.get(ShardCommand.PATH);
        List<Problem> problems = new ArrayList<>();
        try {
            remote.get("/admin/v1/state");
        } catch (FanfoldException e) {
            problems.add(new Problem(
                    e.getMessage(), "Until that is mended, admin changes, exports and writes that span shards fail."));
        }
        try {
            remote.get("/admin/v1/problems")
                    .forEach(found -> problems.add(new Problem(
                            found.get("problem").asText(), found.get("remedy").asText())));
        } catch (FanfoldException e) {
            problems.add(new Problem(
                    "The schema cannot be checked: " + e.getMessage(), "See that the reference database is up."));
        }
        shards.forEach(shard -> inspect(shard, problems));
        if (shards.valueStream()
                .noneMatch(shard -> shard.get("share").valueStream().anyMatch(share -> share.asDouble() > 0))) {
            problems.add(new Problem(
                    "No shard takes new rows",
                    "Add one with fanfold shard add, or raise a priority with fanfold shard set."));
        }
        output.print(
                new Status(problems.isEmpty(), problems, shards),
                ShardCommand.table(shards.valueStream().toList()) + "\n\n"
                        + (problems.isEmpty()
                                ? "All is well"
                                : problems.stream()
                                        .map(problem -> "- " + problem.problem() + "\n  " + problem.remedy())
                                        .collect(joining("\n"))));
        return problems.isEmpty() ? 0 : 1;
    }

    private static void inspect(JsonNode shard, List<Problem> problems) {
        String name = shard.get("name").asText();
        JsonNode replication = shard.get("replication");
        BiConsumer<String, String> report =
                (problem, remedy) -> problems.add(new Problem("Shard " + name + " " + problem, remedy));
        if (shard.get("state").asText().equals("unreachable")) {
            report.accept(
                    "cannot be reached at " + shard.get("url").asText(),
                    "Start its server or, after a failover, run: fanfold shard set " + name + " --shard-url URL");
        } else if (shard.hasNonNull("error")) {
            report.accept(
                    "cannot join: " + shard.get("error").asText(),
                    "It is tried again by itself. To give up: fanfold shard remove " + name);
        } else if (shard.get("schema_drift").asBoolean()) {
            report.accept(
                    "has drifted: its schema differs from the reference database's",
                    "Run fanfold migrate, and undo any DDL that was run on it by hand.");
        } else if (shard.get("state").asText().equals("active")
                && (replication.hasNonNull("error")
                        || !replication.get("state").asText().equals("streaming"))) {
            report.accept(
                    "gets no changes of reference tables: replication is "
                            + replication.get("state").asText() + ", after " + replication.get("apply_errors")
                            + " apply errors. " + replication.path("error").asText(""),
                    "Check that the reference database is up and that the shard reaches it, then run fanfold reference repair.");
        } else if (replication.path("lag_bytes").asLong() > WORRYING_LAG_BYTES) {
            report.accept(
                    "is " + (replication.get("lag_bytes").asLong() >> 20) + " MB behind the reference database",
                    "Look for locks or load on that shard.");
        }
    }
}
