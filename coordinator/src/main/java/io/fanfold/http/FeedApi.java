package io.fanfold.http;

import io.fanfold.database.Json;
import io.fanfold.query.Feed;
import io.fanfold.render.Bytes;
import io.fanfold.render.JsonFormat;
import io.fanfold.topology.Topology;
import io.javalin.http.HandlerType;
import java.util.Optional;

public record FeedApi(Topology topology) {
    public void addTo(Router router) {
        router.add(HandlerType.GET, "/v1/feeds/{table}", Tokens.Access.READ, this::page);
    }

    private void page(Exchange exchange) {
        Feed feed = new Feed(exchange.table(), exchange.parameters());
        Feed.Result page = topology.attempt(exchange.allowance(), view -> feed.read(view, exchange.allowance()));
        Bytes body = new JsonFormat(page.outputs())
                .write(Bytes.into(exchange.output(200, Exchange.JSON)).add("{\"items\":"), page.rows());
        body.add(",\"page\":" + (page.page().isPresent() ? page.page().getAsLong() : null)
                + ",\"size\":" + page.size()
                + ",\"has_next\":" + page.nextCursor().isPresent()
                + ",\"next_cursor\":" + quoted(page.nextCursor())
                + ",\"prev_cursor\":" + quoted(page.previousCursor()));
        page.total().ifPresent(total -> body.add(",\"total\":" + total));
        page.missingShards().ifPresent(names -> body.add(",\"missing_shards\":").add(Json.write(names)));
        page.explanation().ifPresent(explanation -> body.add(",\"explain\":").add(Json.write(explanation)));
        body.add('}').flush();
    }

    private static String quoted(Optional<String> cursor) {
        return cursor.map(text -> '"' + text + '"').orElse("null");
    }
}
