package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.testing.Api;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestCluster;
import java.io.File;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the tests in {@code src/test/js}, which need Node.js, its packages there, and Chromium. */
@EnabledIfSystemProperty(named = "test.node", matches = "true")
class JavaScriptTest {
    @ParameterizedTest
    @ValueSource(strings = {"postgrest-client.test.mjs", "console.test.mjs"})
    void passes(String file) throws IOException {
        try (TestCluster cluster = new TestCluster(Schemas.SHOP, 3)) {
            ProcessBuilder node = new ProcessBuilder("node", "--test", "--test-reporter=spec", file)
                    .directory(new File("src/test/js"))
                    .redirectErrorStream(true);
            node.environment()
                    .putAll(Map.of(
                            "FANFOLD_SERVER",
                            "http://127.0.0.1:" + cluster.api().port(),
                            "FANFOLD_TOKEN",
                            Api.DATA,
                            "FANFOLD_ADMIN_TOKEN",
                            Api.ADMIN));
            Process process = node.start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);

            assertThat(process.onExit().join().exitValue()).as(output).isZero();
            assertThat(output).containsPattern("pass [1-9]");
        }
    }
}
