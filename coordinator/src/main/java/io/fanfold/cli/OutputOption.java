package io.fanfold.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.database.Json;
import picocli.CommandLine.Option;

final class OutputOption {
    @Option(names = "--json", description = "Print JSON, for scripts.")
    private boolean json;

    void print(Object value, String text) {
        System.out.println(json ? new String(Json.write(value), UTF_8) : text);
    }
}
