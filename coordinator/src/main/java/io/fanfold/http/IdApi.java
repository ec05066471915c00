package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Sql;
import io.fanfold.ids.IdSupply;
import io.fanfold.render.Bytes;
import io.fanfold.schema.Table;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

public record IdApi(Topology topology, IdSupply ids) {
    record Request(
            @Nullable Integer count,
            boolean sameShard,
            @Nullable Long parentId) {}

    public void addTo(Router router) {
        router.add(HandlerType.POST, "/v1/ids/{table}", Tokens.Access.WRITE, this::batch);
    }

    private void batch(Exchange exchange) throws IOException {
        Request request = exchange.body(Request.class);
        int count = Objects.requireNonNullElse(request.count(), 0);
        if (count < 1 || count > IdSupply.LARGEST_BATCH) {
            throw ErrorCode.BAD_BODY.error("count must be from 1 to " + IdSupply.LARGEST_BATCH);
        }
        exchange.allowance().charge(8L * count);
        long[] batch = topology.attempt(
                exchange.allowance(),
                view -> take(view, view.catalog().table(exchange.table()), request, count, exchange.allowance()));
        Bytes body = new Bytes(16 * count + 16).add("{\"ids\":[");
        for (int i = 0; i < batch.length; i++) {
            (i == 0 ? body : body.add(',')).addNumber(batch[i]);
        }
        exchange.send(200, Exchange.JSON, body.add("]}"));
    }

    private long[] take(View view, Table table, Request request, int count, Allowance allowance) {
        Long parentId = request.parentId();
        if (table.idColumn() == null) {
            throw ErrorCode.BAD_BODY.error("Table \"" + table.name() + "\" takes no IDs: "
                    + (table.sharded() ? "its key is made from its parent's" : "it is a reference table"));
        } else if (parentId == null && table.isRoot()) {
            return ids.batch(view, table, count, request.sameShard(), allowance);
        } else if (parentId == null) {
            throw ErrorCode.BAD_BODY.error("Table \"" + table.name()
                    + "\" needs a parent_id: its rows live with those of \"" + table.parent() + "\"");
        }
        Node home = view.home(parentId)
                .filter(node -> parentId > 0 || node.seed() == 0)
                .orElseGet(() -> {
                    view.standIn()
                            .errand(
                                    allowance,
                                    link -> link.query(
                                            new Sql("SELECT " + view.fence().condition())));
                    throw ErrorCode.BAD_ID.error("No shard holds the parent_id " + parentId);
                });
        if (view.shardOf(home).readOnly()) {
            throw ErrorCode.READ_ONLY.error("Shard " + home.name() + " is read-only");
        }
        return ids.take(view, table, home, count, allowance);
    }
}
