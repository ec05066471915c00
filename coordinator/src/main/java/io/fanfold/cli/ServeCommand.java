package io.fanfold.cli;

import io.fanfold.Coordinator;
import io.fanfold.error.ErrorCode;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "serve",
        description = "Runs one coordinator.",
        footer =
                "%nExample:%n  FANFOLD_TOKEN=... FANFOLD_ADMIN_TOKEN=... fanfold serve --reference-url postgresql://app@ref/shop")
final class ServeCommand implements Runnable {
    @Mixin
    private ClusterOptions cluster;

    @Mixin
    private ServerOptions server;

    @Override
    public void run() {
        Coordinator.Settings settings = server.settings(Fanfold.DEFAULT_FOLDER, variable -> {
            throw ErrorCode.MISCONFIGURED
                    .error(variable + " is not set")
                    .withHint(
                            "serve needs FANFOLD_TOKEN and FANFOLD_ADMIN_TOKEN. Make each with: openssl rand -hex 16");
        });
        Lifetime.run(lifetime -> {
            Coordinator coordinator = new Coordinator(cluster.open(), settings);
            lifetime.atEnd(coordinator::close);
            System.out.println("Fanfold is ready on " + server.url(coordinator));
        });
    }
}
