package io.fanfold.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A client of one coordinator. */
public record Api(int port, String token) {
    public static final String ADMIN = "admin-token";
    public static final String DATA = "data-token";
    public static final String READ = "read-token";
    public static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final ObjectMapper EXACT = JsonMapper.builder()
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
            .build();

    public record Reply(HttpResponse<byte[]> response) {
        public int status() {
            return response.statusCode();
        }

        public String text() {
            return new String(response.body(), UTF_8);
        }

        public String header(String name) {
            return response.headers().firstValue(name).orElse(null);
        }

        public JsonNode json() {
            return parse(text());
        }

        public Reply expect(int status) {
            assertThat(status())
                    .as("%s %s: %s", response.request().method(), response.uri(), text())
                    .isEqualTo(status);
            return this;
        }

        /** Asserts an error with all four fields, which together mention each of the words. */
        public Reply refused(int status, String... words) {
            expect(status);
            assertThat(json().fieldNames()).toIterable().containsExactly("code", "message", "details", "hint");
            StringBuilder all = new StringBuilder();
            json().forEach(field -> all.append(field.asText()).append('\n'));
            Arrays.stream(words).forEach(word -> assertThat(all.toString()).contains(word));
            return this;
        }
    }

    public static JsonNode parse(String json) {
        try {
            return EXACT.readTree(json);
        } catch (JsonProcessingException e) {
            throw new AssertionError(json, e);
        }
    }

    public static String encode(String value) {
        return URLEncoder.encode(value, UTF_8);
    }

    public Api as(String otherToken) {
        return new Api(port, otherToken);
    }

    public Reply get(String path, String... headers) {
        return send("GET", path, "", headers);
    }

    public Reply post(String path, String body, String... headers) {
        return send("POST", path, body, headers);
    }

    public Reply patch(String path, String body, String... headers) {
        return send("PATCH", path, body, headers);
    }

    public Reply delete(String path, String... headers) {
        return send("DELETE", path, "", headers);
    }

    public JsonNode feed(String query) {
        return get("/v1/feeds/" + query).expect(200).json();
    }

    /** Inserts rows, written with single quotes, and returns them as stored. */
    public JsonNode insert(String table, String rows) {
        return post("/rest/v1/" + table, rows.replace('\'', '"'), "Prefer", "return=representation")
                .expect(201)
                .json();
    }

    public List<Long> ids(String table, String request) {
        List<Long> ids = new ArrayList<>();
        post("/v1/ids/" + table, request.replace('\'', '"'))
                .expect(200)
                .json()
                .get("ids")
                .forEach(id -> ids.add(id.asLong()));
        return ids;
    }

    public JsonNode shard(String name) {
        return get("/admin/v1/shards")
                .expect(200)
                .json()
                .valueStream()
                .filter(shard -> shard.get("name").asText().equals(name))
                .findFirst()
                .orElseThrow();
    }

    public void awaitState(String shard, String state) {
        await().pollInterval(Duration.ofMillis(50))
                .atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(shard(shard).get("state").asText())
                        .as("%s", shard(shard))
                        .isEqualTo(state));
    }

    public HttpRequest.Builder request(String path, String... headers) {
        String escaped = path.replace("\"", "%22")
                .replace(" ", "%20")
                .replace(">", "%3E")
                .replace("{", "%7B")
                .replace("}", "%7D");
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + escaped))
                .timeout(Duration.ofSeconds(90));
        if (!token.isEmpty()) {
            request.header("Authorization", "Bearer " + token);
        }
        return headers.length == 0 ? request : request.headers(headers);
    }

    public Reply send(String method, String path, String body, String... headers) {
        try {
            return new Reply(CLIENT.send(
                    request(path, headers)
                            .method(method, HttpRequest.BodyPublishers.ofString(body))
                            .build(),
                    HttpResponse.BodyHandlers.ofByteArray()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
