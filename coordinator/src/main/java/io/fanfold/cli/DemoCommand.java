package io.fanfold.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "demo",
        description = "Serves the example shop, with generated rows, from PostgreSQL servers on this machine.",
        footer = "%nExample:%n  fanfold demo --port 8080")
final class DemoCommand implements Runnable {
    @Option(
            names = "--rows",
            defaultValue = "200000",
            description = "How many rows to generate on the first start. Default: ${DEFAULT-VALUE}.")
    private int rows;

    @Mixin
    private LocalCluster cluster;

    @Override
    public void run() {
        Example example = Example.bundled();
        cluster.run(
                example.schema(),
                "demo",
                joined -> example.generate(joined, rows, new ProgressBar("Generating rows")),
                catalog -> example.requests());
    }
}
