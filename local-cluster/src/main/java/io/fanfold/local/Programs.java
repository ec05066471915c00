package io.fanfold.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Runs the servers' command-line programs. */
final class Programs {
    private Programs() {}

    record Outcome(int exitCode, String output) {}

    static Outcome attempt(List<String> command) {
        try {
            // A program that runs as another user may not be able to enter our working directory.
            ProcessBuilder builder =
                    new ProcessBuilder(command).directory(new File("/")).redirectErrorStream(true);
            builder.environment().keySet().removeIf(name -> name.startsWith("PG") || name.startsWith("FANFOLD_"));
            builder.environment().put("LC_ALL", "C");
            Process process = builder.start();
            process.getOutputStream().close();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            return new Outcome(process.onExit().join().exitValue(), output.strip());
        } catch (IOException e) {
            return new Outcome(127, String.valueOf(e.getMessage()));
        }
    }

    static String run(String purpose, List<String> command) {
        Outcome outcome = attempt(command);
        if (outcome.exitCode() != 0) {
            throw ErrorCode.MISCONFIGURED.error("Cannot " + purpose).withDetails(outcome.output());
        }
        return outcome.output();
    }

    /**
     * Arranges that {@code signal} goes to process {@code pid} when this JVM ends, even by {@code kill -9}: a shell
     * waits for the end of a pipe that only this JVM holds. Destroy the returned process forcibly to call it off.
     */
    static Process signalOnExit(long pid, String signal) {
        try {
            return new ProcessBuilder("sh", "-c", "trap '' INT TERM HUP; read _; kill -" + signal + " " + pid)
                    .redirectErrorStream(true)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void signal(String signal, Stream<ProcessHandle> processes) {
        String pids = processes.map(process -> Long.toString(process.pid())).collect(joining(" "));
        attempt(List.of("sh", "-c", "kill -" + signal + " " + pids));
    }

    static Stream<Path> searchPath() {
        return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
                .map(Path::of);
    }
}
