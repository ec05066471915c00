package io.fanfold.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.local.PostgresInstallation;
import io.fanfold.schema.Ids;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.TestServers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LocalCommandTest {
    @Test
    void theDemosPrintedRequestWorksAndItsRowsOutliveAKill() {
        Path data = TestServers.newPath();
        List<String> command = List.of("demo", "--rows=2000", "--data=" + data);
        String page;
        try (Cli first = new Cli(Map.of(), command)) {
            String path = Pattern.compile("curl .* 'http://127.0.0.1:\\d+(.*page=3.*)'")
                    .matcher(first.awaitOutput("Ctrl-C").output())
                    .results()
                    .findFirst()
                    .orElseThrow()
                    .group(1);
            JsonNode items = first.api().get(path).expect(200).json().get("items");
            assertThat(items.findValuesAsText("created_at")).hasSize(20).isSortedAccordingTo(Comparator.reverseOrder());
            assertThat(items.findValues("id").stream()
                            .map(id -> Ids.seedOf(id.asLong()))
                            .distinct()
                            .count())
                    .isGreaterThan(2);
            assertThat(new Cli(Map.of(), command).exits(1)).contains("Another Fanfold process");
            page = first.api().feed("orders?count=exact").toString();
            servers(data).findFirst().orElseThrow().destroyForcibly();
        }

        try (Cli second = new Cli(Map.of(), command)) {
            assertThat(second.api().feed("orders?count=exact").toString())
                    .isEqualTo(page)
                    .contains("\"total\":2000");
            assertThat(servers(data)).hasSize(5);
            second.signal("TERM");
            second.exits(143);
            assertThat(servers(data)).isEmpty();
        }
    }

    @Test
    void anUnseenSchemaRunsOnTheBundledServer() {
        Path bin = PostgresInstallation.bundled(TestServers.newPath()).bin();
        Path data = TestServers.newPath();
        try (Cli local = new Cli(
                Map.of(),
                List.of(
                        "local",
                        "--shards=2",
                        "--schema=src/test/resources/types",
                        "--data=" + data,
                        "--pg-bin=" + bin))) {
            Api api = local.api();
            List.of("b", "A", "c").forEach(word -> api.insert("Samples", "{'kind': 'a', 'word': '" + word + "'}"));

            assertThat(api.feed("Samples?order=word").get("items").findValuesAsText("word"))
                    .containsExactly("A", "b", "c");
        }
        await().atMost(Duration.ofSeconds(30))
                .until(() -> servers(data).findAny().isEmpty());
    }

    private static Stream<ProcessHandle> servers(Path data) {
        return ProcessHandle.allProcesses()
                .filter(process -> process.info().commandLine().orElse("").contains("postgres -D " + data + "/"));
    }
}
