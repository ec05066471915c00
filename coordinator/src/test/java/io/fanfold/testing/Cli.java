package io.fanfold.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fanfold.cli.Fanfold;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** The {@code fanfold} command in a process of its own, with a 256 MB heap. */
public final class Cli implements AutoCloseable {
    private static final Pattern READY = Pattern.compile("ready on https?://127.0.0.1:(\\d+)");

    private final Path log = TestServers.newPath();
    private final Process process;

    public Cli(Map<String, String> environment, List<String> words) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Dfanfold.home=..",
                "-cp",
                System.getProperty("java.class.path"),
                Fanfold.class.getName()));
        command.addAll(words);
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment()
                .putAll(Map.of(
                        "PGPASSWORD",
                        TestServers.password(),
                        "FANFOLD_TOKEN",
                        Api.DATA,
                        "FANFOLD_ADMIN_TOKEN",
                        Api.ADMIN,
                        "FANFOLD_PORT",
                        "0"));
        builder.environment()
                .put(
                        "FANFOLD_EXPORT_DIR",
                        TestServers.folder().resolve("exports").toString());
        builder.environment().putAll(environment);
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String output() {
        try {
            return Files.readString(log);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Cli awaitOutput(String text) {
        await().pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(90))
                .until(() -> output().contains(text) || !process.isAlive());
        assertThat(output()).contains(text);
        return this;
    }

    /** A client with the admin token, once the process serves. */
    public Api api() {
        return new Api(
                Integer.parseInt(READY.matcher(awaitOutput("ready on").output())
                        .results()
                        .findFirst()
                        .orElseThrow()
                        .group(1)),
                Api.ADMIN);
    }

    /** Waits for the end, asserts the exit code, and returns the output. */
    public String exits(int code) {
        assertThat(process.onExit().orTimeout(120, TimeUnit.SECONDS).join().exitValue())
                .as(this::output)
                .isEqualTo(code);
        return output();
    }

    public void signal(String name) {
        try {
            new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                    .start()
                    .onExit()
                    .join();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** {@code kill -9}. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
