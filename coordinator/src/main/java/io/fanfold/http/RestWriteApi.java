package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.query.Count;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.syntax.Field;
import io.fanfold.query.syntax.Options;
import io.fanfold.query.syntax.Query;
import io.fanfold.query.syntax.SelectParser;
import io.fanfold.query.syntax.Selection;
import io.fanfold.schema.Relation;
import io.fanfold.topology.Topology;
import io.fanfold.write.Answer;
import io.fanfold.write.BadCell;
import io.fanfold.write.Body;
import io.fanfold.write.IdempotencyKey;
import io.fanfold.write.WriteRequest;
import io.fanfold.write.Writes;
import io.fanfold.write.Written;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** {@code POST}, {@code PATCH} and {@code DELETE} in PostgREST's dialect. */
public record RestWriteApi(Topology topology, Writes writes) {
    public void addTo(Router router) {
        router.add(
                HandlerType.POST,
                RestReadApi.PATH,
                Tokens.Access.WRITE,
                exchange -> write(exchange, WriteRequest.Verb.INSERT));
        router.add(
                HandlerType.PATCH,
                RestReadApi.PATH,
                Tokens.Access.WRITE,
                exchange -> write(exchange, WriteRequest.Verb.UPDATE));
        router.add(
                HandlerType.DELETE,
                RestReadApi.PATH,
                Tokens.Access.WRITE,
                exchange -> write(exchange, WriteRequest.Verb.DELETE));
        router.add(HandlerType.PUT, RestReadApi.PATH, Tokens.Access.WRITE, exchange -> {
            throw ErrorCode.UNSUPPORTED
                    .error("PUT is not supported")
                    .withHint("Upsert with POST and Prefer: resolution=merge-duplicates.");
        });
    }

    private void write(Exchange exchange, WriteRequest.Verb verb) throws IOException {
        Options options = Options.split(exchange.parameters(), Set.of("columns", "on_conflict"));
        Preferences preferences = Preferences.of(exchange);
        Representation representation = Representation.of(exchange);
        Relation relation = topology.view().catalog().table(exchange.table()).relation();
        Body body = verb == WriteRequest.Verb.DELETE ? new Body("", false, exchange.allowance()) : body(exchange);
        Query query = Query.parse(options.rest());
        boolean locating = verb == WriteRequest.Verb.INSERT && preferences.has("return", "headers-only");
        if (locating) {
            query = query.selecting(relation.primaryKey().stream()
                    .<Selection>map(column -> new Selection.Value(null, new Field(column, List.of()), null, null, null))
                    .toList());
        } else if (!preferences.has("return", "representation")) {
            // No field is returned, so none that cannot be should stop the write.
            query = query.selecting(query.select().stream()
                    .filter(item -> !(item instanceof Selection.Star))
                    .toList());
        }
        WriteRequest request = new WriteRequest(
                verb,
                exchange.table(),
                query,
                body,
                options.get("columns").map(SelectParser::columns),
                preferences.has("resolution", "merge-duplicates")
                        ? WriteRequest.Resolution.MERGE
                        : preferences.has("resolution", "ignore-duplicates")
                                ? WriteRequest.Resolution.IGNORE
                                : WriteRequest.Resolution.FAIL,
                options.get("on_conflict").map(SelectParser::columns),
                preferences.has("missing", "default"),
                preferences.mostAffected(),
                locating
                        ? Optional.of(Plan.Format.TEXT)
                        : preferences.has("return", "representation")
                                ? Optional.of(representation.format())
                                : Optional.empty());
        Optional<IdempotencyKey> key = Optional.ofNullable(exchange.context().header("Idempotency-Key"))
                .map(text -> IdempotencyKey.of(
                        text,
                        List.of(
                                verb.name(),
                                request.table(),
                                String.valueOf(exchange.context().queryString()),
                                request.resolution().name(),
                                body.fingerprint(relation))));
        try {
            exchange.send(writes.run(
                    request,
                    key,
                    exchange.allowance(),
                    written -> answer(request, written, preferences, representation, exchange.allowance())));
        } catch (FanfoldException e) {
            throw BadCell.locate(e, request, topology.view(), exchange.allowance());
        }
    }

    private static Answer answer(
            WriteRequest request,
            Written written,
            Preferences preferences,
            Representation representation,
            Allowance allowance) {
        representation.check(written.count());
        boolean inserted = request.verb() == WriteRequest.Verb.INSERT;
        Map<String, String> headers = new LinkedHashMap<>(preferences.appliedHeader());
        headers.put(
                "Content-Range",
                (request.verb() == WriteRequest.Verb.UPDATE && written.count() > 0 ? "0-" + (written.count() - 1) : "*")
                        + "/" + (preferences.count() == Count.NONE ? "*" : written.count()));
        if (preferences.has("return", "representation")) {
            headers.put("Content-Type", representation.contentType());
            return new Answer(
                    inserted ? 201 : 200,
                    headers,
                    representation
                            .render(written.outputs(), written.rows(), allowance)
                            .toArray());
        } else if (written.rows().size() == 1) {
            headers.put(
                    "Location",
                    "/rest/v1/" + encode(request.table()) + "?"
                            + IntStream.range(0, written.outputs().size())
                                    .mapToObj(i -> encode(parameterName(
                                                    written.outputs().get(i).name())) + "=eq."
                                            + encode(String.valueOf(
                                                    written.rows().get(0).text(i))))
                                    .collect(joining("&")));
        }
        return new Answer(inserted ? 201 : 204, headers, new byte[0]);
    }

    /** {@code curl -d} sends JSON as a form, so every type but CSV is read as JSON. */
    private static Body body(Exchange exchange) {
        boolean csv = exchange.header("Content-Type").toLowerCase(Locale.ROOT).startsWith("text/csv");
        return new Body(exchange.body(), csv, exchange.allowance());
    }

    private static String parameterName(String column) {
        return column.matches("\\w+")
                ? column
                : '"' + column.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
