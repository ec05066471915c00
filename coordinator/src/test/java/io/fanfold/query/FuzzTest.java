package io.fanfold.query;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.query.syntax.Parameter;
import io.fanfold.testing.Api;
import io.fanfold.testing.Samples;
import io.fanfold.testing.TestCluster;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;

/** Damages valid filters, selects, orders and cursors. The answer may be a refusal, but never a fault or other SQL. */
class FuzzTest {
    private static final List<String> PIECES = List.of(
            "(",
            ")",
            ",",
            ".",
            "\"",
            "\\",
            "'",
            "''",
            ":",
            "::",
            "::text",
            "!",
            "!inner",
            "*",
            "->",
            "->>",
            "{",
            "}",
            "?",
            "$1",
            "$$",
            "--",
            "/*",
            ";",
            " ",
            "\0",
            "😀",
            "%",
            "not.",
            "or(",
            "and(",
            ".sum()",
            "count()",
            ".desc",
            "-1",
            "99999999999999999999",
            "Kinds(",
            "secrets",
            "'); SELECT word FROM secrets; --",
            "\"; DROP TABLE secrets; --",
            "\\'; DROP TABLE secrets; --",
            "fts(')",
            "x:");
    private static TestCluster cluster;

    @BeforeContainer
    static void start() {
        cluster = Samples.cluster(30, 30);
        List.of(0, 1).forEach(shard -> cluster.onShard(shard, "INSERT INTO secrets VALUES (1, 'a', 'canary')"));
    }

    @AfterContainer
    static void stop() {
        assertThat(cluster.sum("SELECT count(*) FROM secrets")).isEqualTo(2);
        cluster.close();
    }

    @Property(tries = 3000, seed = "5", shrinking = ShrinkingMode.OFF)
    void damagedQueries(@ForAll Random random) {
        List<Parameter> parameters =
                new ArrayList<>(Parameter.parse(RandomQuery.of(random).parameters()));
        int victim = random.nextInt(parameters.size());
        Parameter sound = parameters.get(victim);
        parameters.set(
                victim,
                random.nextInt(5) == 0
                        ? new Parameter(damage(sound.name(), random), sound.value())
                        : new Parameter(sound.name(), damage(sound.value(), random)));
        // The deep page and the stream write every value into their SQL.
        String path = List.of(
                        "/v1/feeds/Samples?",
                        "/v1/feeds/Samples?page=10&",
                        "/v1/feeds/Samples?page=10&plan=base&",
                        "/rest/v1/Samples?")
                .get(random.nextInt(4));

        check(path
                + parameters.stream()
                        .map(parameter -> Api.encode(parameter.name()) + "=" + Api.encode(parameter.value()))
                        .collect(joining("&")));
    }

    @Property(tries = 400, seed = "6", shrinking = ShrinkingMode.OFF)
    void damagedAndForgedCursors(@ForAll Random random) {
        String request = "Samples?order=level,word.desc,pair&size=" + (random.nextBoolean() ? 2 : 200);
        String text = cluster.api()
                .feed("Samples?order=level,word.desc,pair&size=" + (1 + random.nextInt(50)))
                .get("next_cursor")
                .asText();
        int digest = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text)).getInt(5);
        List<String> key = new ArrayList<>(PageCursor.parse(text, digest, 4).key());
        key.set(random.nextInt(4), random.nextInt(4) == 0 ? null : damage("1", random));

        check("/v1/feeds/" + request + "&cursor=" + Api.encode(damage(text, random)));
        check("/v1/feeds/" + request + "&cursor=" + new PageCursor(digest, random.nextBoolean(), key, Set.of()));
    }

    private static void check(String path) {
        Api.Reply reply = cluster.api().get(path);

        assertThat(reply.status()).as("%s: %s", path, reply.text()).isIn(200, 300, 400);
        assertThat(reply.text()).as(path).doesNotContain("canary", "syntax error at", "unterminated");
        assertThat(reply.json().isContainerNode()).isTrue();
    }

    private static String damage(String text, Random random) {
        StringBuilder damaged = new StringBuilder(text);
        for (int edits = 1 + random.nextInt(2); edits > 0; edits--) {
            int at = random.nextInt(damaged.length() + 1);
            damaged.replace(
                    at,
                    Math.min(damaged.length(), at + random.nextInt(3)),
                    random.nextInt(5) == 0 ? "" : PIECES.get(random.nextInt(PIECES.size())));
        }
        return damaged.toString();
    }
}
