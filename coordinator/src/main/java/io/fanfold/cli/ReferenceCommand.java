package io.fanfold.cli;

import io.fanfold.lifecycle.Copies;
import io.fanfold.replication.TableCopy;
import io.fanfold.topology.Cluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "reference", description = "Checks and mends the shards' copies of the reference tables.", footer = "")
final class ReferenceCommand {
    @Command(
            name = "verify",
            description = "Compares each copy with the reference database. Writes to reference tables wait meanwhile.",
            footer = "%nExample:%n  fanfold reference verify --reference-url postgresql://app@ref/shop")
    int verify(@Mixin ClusterOptions options, @Mixin OutputOption output) {
        return run(options, output, Copies::verify, "Run fanfold reference repair.") ? 0 : 1;
    }

    @Command(
            name = "repair",
            description = "Changes the rows that differ, and starts replication afresh.",
            footer = "%nExample:%n  fanfold reference repair --reference-url postgresql://app@ref/shop")
    void repair(@Mixin ClusterOptions options, @Mixin OutputOption output) {
        run(options, output, Copies::repair, "These are repaired now.");
    }

    private static boolean run(
            ClusterOptions options,
            OutputOption output,
            Function<Cluster, Map<String, List<TableCopy.Difference>>> work,
            String advice) {
        try (Cluster cluster = options.open()) {
            Map<String, List<TableCopy.Difference>> shards = work.apply(cluster);
            List<String> lines = new ArrayList<>();
            shards.forEach((shard, differences) ->
                    differences.forEach(difference -> lines.add("%s, %s: %d missing, %d extra, %d changed"
                            .formatted(
                                    shard,
                                    difference.table(),
                                    difference.missing(),
                                    difference.extra(),
                                    difference.changed()))));
            output.print(
                    shards,
                    lines.isEmpty()
                            ? "Every copy equals the reference database"
                            : String.join("\n", lines) + "\n" + advice);
            return lines.isEmpty();
        }
    }
}
