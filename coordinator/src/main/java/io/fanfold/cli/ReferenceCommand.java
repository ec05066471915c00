package io.fanfold.cli;

import io.fanfold.lifecycle.Copies;
import io.fanfold.replication.TableCopy;
import io.fanfold.topology.Cluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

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
            description =
                    "Changes the rows that differ, and starts replication afresh. A restored reference database gets back what it has lost.",
            footer = "%nExample:%n  fanfold reference repair --reference-url postgresql://app@ref/shop")
    void repair(
            @Option(
                            names = "--source",
                            paramLabel = "NAME",
                            description =
                                    "The shard, or \"reference\", whose rows count. Default: the one that has every change.")
                    @Nullable
                    String source,
            @Mixin ClusterOptions options,
            @Mixin OutputOption output) {
        run(
                options,
                output,
                cluster -> Copies.repair(cluster, Optional.ofNullable(source), System.err::println),
                "These are repaired now.");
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
                    differences.forEach(difference -> lines.add(shard + ", " + difference.describe())));
            output.print(
                    shards,
                    lines.isEmpty()
                            ? "Every copy equals the reference database"
                            : String.join("\n", lines) + "\n" + advice);
            return lines.isEmpty();
        }
    }
}
