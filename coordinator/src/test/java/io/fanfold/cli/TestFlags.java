package io.fanfold.cli;

import io.fanfold.Coordinator;
import io.fanfold.testing.Api;
import io.fanfold.testing.TestServers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;

/** A coordinator's settings from real flags, so that tests run with the defaults that users get. */
public final class TestFlags {
    private TestFlags() {}

    public static Coordinator.Settings settings(String... flags) {
        ServerOptions options = new ServerOptions();
        List<String> all = new ArrayList<>(
                List.of("--port=0", "--token=" + Api.DATA, "--admin-token=" + Api.ADMIN, "--read-token=" + Api.READ));
        all.addAll(List.of(flags));
        new CommandLine(options)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOverwrittenOptionsAllowed(true)
                .registerConverter(Duration.class, Fanfold::duration)
                .parseArgs(all.toArray(String[]::new));
        return options.settings(TestServers.folder(), variable -> variable);
    }
}
