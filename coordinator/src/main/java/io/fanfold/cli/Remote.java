package io.fanfold.cli;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How a command reaches a running coordinator. */
final class Remote {
    @Option(
            names = "--server",
            defaultValue = "http://127.0.0.1:8080",
            paramLabel = "URL",
            description = "A coordinator. Default: ${DEFAULT-VALUE}.")
    private URI server;

    @Option(names = "--admin-token", description = "Other users can see a flag, so prefer FANFOLD_ADMIN_TOKEN.")
    private @Nullable String adminToken;

    @Option(names = "--token", description = "The data token, which is enough for exports. Prefer FANFOLD_TOKEN.")
    private @Nullable String token;

    private final HttpClient client = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(5))
            .build();

    JsonNode get(String path) {
        return send("GET", path, Map.of());
    }

    /** @param body its null values are left out */
    JsonNode send(String method, String path, Map<String, ? extends @Nullable Object> body) {
        Map<String, Object> given = new HashMap<>();
        body.forEach((name, value) -> Optional.ofNullable(value).ifPresent(present -> given.put(name, present)));
        try (InputStream answer =
                open(method, path, given.isEmpty() && !method.equals("PATCH") ? new byte[0] : Json.write(given))) {
            return Json.MAPPER.readTree(answer);
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    /** The file appears only when it is whole. */
    void download(String path, Path file) {
        Path part = Path.of(file + ".part");
        try (InputStream answer = open("GET", path, new byte[0])) {
            Files.copy(answer, part, StandardCopyOption.REPLACE_EXISTING);
            Files.move(part, file, StandardCopyOption.REPLACE_EXISTING);
        } catch (IOException e) {
            throw ErrorCode.MISCONFIGURED.error("Cannot save " + file).withDetails(e.toString());
        }
    }

    private InputStream open(String method, String path, byte[] body) throws IOException {
        String bearer = Optional.ofNullable(adminToken)
                .or(() -> Optional.ofNullable(token))
                .orElseThrow(() -> ErrorCode.UNAUTHORIZED
                        .error("Set FANFOLD_ADMIN_TOKEN, or FANFOLD_TOKEN for an export")
                        .withHint(
                                "demo and local keep theirs in the files admin-token and token of their data folder."));
        if (server.getHost() == null || !Set.of("http", "https").contains(String.valueOf(server.getScheme()))) {
            throw ErrorCode.MISCONFIGURED.error("--server must look like http://127.0.0.1:8080");
        }
        HttpResponse<InputStream> response;
        try {
            response = client.send(
                    HttpRequest.newBuilder(URI.create(server.toString().replaceFirst("/$", "") + path))
                            .header("Authorization", "Bearer " + bearer.strip())
                            .method(method, HttpRequest.BodyPublishers.ofByteArray(body))
                            .build(),
                    HttpResponse.BodyHandlers.ofInputStream());
        } catch (IOException | InterruptedException e) {
            throw unreachable(e);
        }
        if (response.statusCode() < 300) {
            return response.body();
        }
        JsonNode error = Json.MAPPER.readTree(response.body());
        throw new FanfoldException(
                        response.statusCode() == 503 ? ErrorCode.UNREACHABLE : ErrorCode.REJECTED,
                        error.path("code").asText(),
                        error.path("message").asText("HTTP " + response.statusCode()))
                .withDetails(error.path("details").textValue())
                .withHint(error.path("hint").textValue());
    }

    private FanfoldException unreachable(Exception cause) {
        return ErrorCode.UNREACHABLE
                .error("No coordinator answers at " + server)
                .withDetails(cause.getMessage())
                .withHint("Name one with --server.");
    }
}
