package io.fanfold.query;

import static io.fanfold.database.Quote.identifier;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.testing.Api;
import io.fanfold.testing.Samples;
import io.fanfold.testing.TestCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;

/** Random queries against one PostgreSQL, on one to eight shards, among them skewed and empty ones. */
class FeedPropertyTest {
    private static final List<TestCluster> CLUSTERS = new ArrayList<>();

    @BeforeContainer
    static void start() {
        CLUSTERS.add(Samples.cluster(400));
        CLUSTERS.add(Samples.cluster(700, 700, 700));
        CLUSTERS.add(Samples.cluster(0, 2500, 1, 40, 0, 900, 7, 300));
    }

    @AfterContainer
    static void stop() {
        CLUSTERS.forEach(TestCluster::close);
    }

    @Property(tries = 500, seed = "20270102", shrinking = ShrinkingMode.OFF)
    void aNumberedPageAndItsNeighboursByCursorEqualOnePostgres(@ForAll Random random) {
        TestCluster cluster = CLUSTERS.get(random.nextInt(CLUSTERS.size()));
        RandomQuery query = RandomQuery.of(random);
        long total = cluster.oracle().number("SELECT count(*) FROM \"Samples\" s WHERE " + query.where());
        int size = List.of(1, 3, 20, 20, 200).get(random.nextInt(5));
        long page = 1 + random.nextLong(random.nextBoolean() ? 3 : total / size + 2);
        long offset = (page - 1) * size;
        String request =
                "Samples?" + query.parameters() + "&size=" + size + (random.nextInt(6) == 0 ? "&plan=base" : "");

        JsonNode answer = cluster.api().feed(request + "&count=exact&page=" + page);

        assertThat(answer.get("items"))
                .as("%s page %d", request, page)
                .isEqualTo(cluster.expected(query.sql(offset, size)));
        assertThat(answer.get("total").asLong()).isEqualTo(total);
        assertThat(answer.get("has_next").asBoolean()).isEqualTo(offset + size < total);
        if (offset + size < total) {
            JsonNode next = cluster.api()
                    .feed(request + "&cursor=" + answer.get("next_cursor").asText());
            assertThat(next.get("items"))
                    .as("%s after page %d", request, page)
                    .isEqualTo(cluster.expected(query.sql(offset + size, size)));
            assertThat(next.get("has_next").asBoolean()).isEqualTo(offset + 2L * size < total);
        }
        if (page > 1 && offset < total) {
            JsonNode previous = cluster.api()
                    .feed(request + "&cursor=" + answer.get("prev_cursor").asText());
            assertThat(previous.get("items"))
                    .as("%s before page %d", request, page)
                    .isEqualTo(cluster.expected(query.sql(offset - size, size)));
            assertThat(previous.get("prev_cursor").isNull()).isEqualTo(page == 2);
        }
    }

    @Property(tries = 40, seed = "7", shrinking = ShrinkingMode.OFF)
    void aReadWithNoLimitEqualsOnePostgres(@ForAll Random random) {
        TestCluster cluster = CLUSTERS.get(random.nextInt(CLUSTERS.size()));
        RandomQuery query = RandomQuery.of(random);
        int offset = random.nextInt(3) * 100;

        Api.Reply reply = cluster.api()
                .get("/rest/v1/Samples?" + query.parameters() + "&offset=" + offset)
                .expect(200);

        JsonNode expected = cluster.expected(query.sql(offset, 1_000_000));
        assertThat(reply.json()).as(query.parameters()).isEqualTo(expected);
        assertThat(reply.header("Content-Range"))
                .isEqualTo((expected.isEmpty() ? "*" : offset + "-" + (offset + expected.size() - 1)) + "/*");
    }

    @Property(tries = 120, seed = "11", shrinking = ShrinkingMode.OFF)
    void aggregatesEqualOnePostgres(@ForAll Random random) {
        TestCluster cluster = CLUSTERS.get(random.nextInt(CLUSTERS.size()));
        RandomQuery query = RandomQuery.of(random);
        List<String> all = List.of(
                "size.sum",
                "size.avg",
                "small.avg",
                "score.sum",
                "amount.sum",
                "amount.avg",
                "span.sum",
                "span.avg",
                "word.min",
                "word.max",
                "plain.max",
                "level.max",
                "day.min",
                "instant.max",
                "numbers.max",
                "doc.count",
                "Id.sum",
                "address.min");
        String[] aggregate = all.get(random.nextInt(all.size())).split("\\.");
        String group =
                List.of("", "kind", "level", "word", "flag", "bytes", "during").get(random.nextInt(7));
        String filters = query.parameters().replaceAll("(select|order)=[^&]*", "");

        String request = "/rest/v1/Samples?select=" + (group.isEmpty() ? "" : group + ",") + "count(),v:" + aggregate[0]
                + "." + aggregate[1] + "()&" + filters;

        assertThat(cluster.api().get(request).expect(200).json())
                .as(request)
                .isEqualTo(cluster.expected("SELECT " + (group.isEmpty() ? "" : group + ", ") + "count(*), "
                        + aggregate[1] + "(" + identifier(aggregate[0]) + ") AS v FROM \"Samples\" s WHERE "
                        + query.where() + (group.isEmpty() ? "" : " GROUP BY 1 ORDER BY 1")));
    }
}
