package io.fanfold.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.error.ErrorCode;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "shard", description = "Adds, lists, changes and removes shards, through a coordinator.", footer = "")
final class ShardCommand {
    static final String PATH = "/admin/v1/shards";

    /** What both adding and changing can set. */
    static final class Settings {
        @Option(
                names = "--priority",
                description = "The shard's intended share of the rows, from 0 to 1000. A new shard has 100.")
        private @Nullable Integer priority;

        @Option(
                names = "--shard-reference-url",
                paramLabel = "URL",
                description = "The reference database as this shard reaches it, if that differs.")
        private @Nullable String referenceUrl;

        Map<String, @Nullable Object> body(@Nullable String url) {
            Map<String, @Nullable Object> body = new HashMap<>();
            body.put("url", url);
            body.put("priority", priority);
            body.put("reference_url", referenceUrl);
            return body;
        }
    }

    @Command(
            name = "add",
            description = "Adds an empty database as a shard, and waits until it takes rows.",
            footer = "%nExample:%n  fanfold shard add shard-1 postgresql://app@db1/shop --priority 200")
    void add(
            @Parameters(paramLabel = "NAME") String name,
            @Parameters(paramLabel = "URL") String url,
            @Mixin Settings settings,
            @Mixin Remote remote,
            @Mixin OutputOption output) {
        Map<String, @Nullable Object> body = settings.body(url);
        body.put("name", name);
        JsonNode shard = remote.send("POST", PATH, body);
        for (; shard.get("state").asText().equals("joining"); shard = remote.get(path(name))) {
            if (shard.hasNonNull("error")) {
                throw ErrorCode.MISCONFIGURED
                        .error("Shard " + name + " has not joined yet")
                        .withDetails(shard.get("error").asText())
                        .withHint("The coordinators keep trying. To give up: fanfold shard remove " + name);
            }
            LockSupport.parkNanos(200_000_000);
        }
        output.print(shard, table(List.of(shard)));
    }

    @Command(name = "list", description = "Lists the shards.", footer = "%nExample:%n  fanfold shard list --json")
    void list(@Mixin Remote remote, @Mixin OutputOption output) {
        JsonNode shards = remote.get(PATH);
        output.print(shards, table(shards.valueStream().toList()));
    }

    @Command(
            name = "set",
            description = "Changes a shard.",
            footer = "%nExample:%n  fanfold shard set shard-1 --priority 0")
    void set(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--shard-url", paramLabel = "URL", description = "Where the shard is after a failover.")
                    @Nullable
                    String url,
            @Option(
                            names = "--read-only",
                            arity = "0..1",
                            fallbackValue = "true",
                            description = "true refuses all writes.")
                    @Nullable
                    Boolean readOnly,
            @Mixin Settings settings,
            @Mixin Remote remote,
            @Mixin OutputOption output) {
        Map<String, @Nullable Object> body = settings.body(url);
        body.put("read_only", readOnly);
        JsonNode shard = remote.send("PATCH", path(name), body);
        output.print(shard, table(List.of(shard)));
    }

    @Command(
            name = "remove",
            description = "Removes an empty shard, with its subscription and its slot.",
            footer = "%nExample:%n  fanfold shard remove shard-1")
    void remove(@Parameters(paramLabel = "NAME") String name, @Mixin Remote remote, @Mixin OutputOption output) {
        output.print(remote.send("DELETE", path(name), Map.of()), "Removed " + name);
    }

    static String table(List<JsonNode> shards) {
        List<List<String>> rows =
                new ArrayList<>(List.of(List.of("NAME", "SEED", "STATE", "PRIORITY", "ROWS", "REPLICATION", "URL")));
        for (JsonNode shard : shards) {
            rows.add(List.of(
                    shard.get("name").asText(),
                    shard.at("/seeds/0").asText(),
                    shard.get("state").asText() + (shard.get("read_only").asBoolean() ? ", read-only" : ""),
                    shard.get("priority").asText(),
                    String.format(
                            Locale.ROOT,
                            "%,d",
                            shard.get("rows")
                                    .valueStream()
                                    .mapToLong(JsonNode::asLong)
                                    .sum()),
                    shard.at("/replication/state").asText(),
                    shard.get("url").asText()));
        }
        String format = IntStream.range(0, rows.get(0).size())
                .mapToObj(column -> "%-"
                        + rows.stream()
                                .mapToInt(row -> row.get(column).length())
                                .max()
                                .orElseThrow() + "s")
                .collect(joining("  "));
        return rows.stream()
                .map(row -> String.format(Locale.ROOT, format, row.toArray()).stripTrailing())
                .collect(joining("\n"));
    }

    private static String path(String name) {
        return PATH + "/" + URLEncoder.encode(name, UTF_8);
    }
}
