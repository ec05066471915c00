package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Node;
import io.fanfold.query.Aggregation;
import io.fanfold.query.Count;
import io.fanfold.query.Page;
import io.fanfold.query.PageReader;
import io.fanfold.query.Routes;
import io.fanfold.query.RowStream;
import io.fanfold.query.plan.AggregatePlan;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.syntax.Query;
import io.fanfold.render.Bytes;
import io.fanfold.topology.Topology;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code GET} and {@code HEAD} in PostgREST's dialect. */
public record RestReadApi(Topology topology) {
    static final String PATH = "/rest/v1/{table}";

    /** A read with no limit is first tried as a page of this size, because most are small. */
    private static final int TRIAL_ROWS = 149;

    private static final Pattern RANGE = Pattern.compile("(?:items=)?(\\d{1,15})-(\\d{0,15})");

    private record Window(long offset, OptionalLong limit) {
        /** The part of the query's window that the {@code Range} header also covers. */
        static Window of(Query query, String range) {
            long offset = query.offset();
            long end = query.limit().isPresent() ? offset + query.limit().getAsLong() : Long.MAX_VALUE;
            if (!range.isEmpty()) {
                Matcher bounds = RANGE.matcher(range.strip());
                if (!bounds.matches()
                        || (!bounds.group(2).isEmpty()
                                && Long.parseLong(bounds.group(2)) < Long.parseLong(bounds.group(1)))) {
                    throw ErrorCode.BAD_RANGE
                            .error("Requested range not satisfiable")
                            .withDetails("Range must look like 0-19, with the lower bound first.");
                }
                offset = Math.max(offset, Long.parseLong(bounds.group(1)));
                end = bounds.group(2).isEmpty() ? end : Math.min(end, Long.parseLong(bounds.group(2)) + 1);
            }
            return new Window(
                    offset, end == Long.MAX_VALUE ? OptionalLong.empty() : OptionalLong.of(Math.max(end - offset, 0)));
        }

        long rowsOf(long total) {
            return Math.min(Math.max(total - offset, 0), limit.orElse(Long.MAX_VALUE));
        }
    }

    public void addTo(Router router) {
        router.add(HandlerType.GET, PATH, Tokens.Access.READ, this::read);
        for (HandlerType method : List.of(HandlerType.GET, HandlerType.POST)) {
            router.add(method, "/rest/v1/rpc/{function}", Tokens.Access.READ, exchange -> {
                throw ErrorCode.UNSUPPORTED.error(
                        "Calling functions is not supported: a function would see only one shard");
            });
        }
    }

    private void read(Exchange exchange) throws IOException {
        Read read = new Read(exchange);
        try {
            topology.attempt(exchange.allowance(), view -> {
                Plan plan = Plan.of(view, exchange.table(), read.query, read.representation.format());
                return Routes.read(view, plan.source(), nodes -> read.answer(plan, nodes));
            });
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }

    private static final class Read {
        private final Exchange exchange;
        private final Query query;
        private final Representation representation;
        private final Preferences preferences;
        private final Window window;
        private final boolean head;

        Read(Exchange exchange) {
            this.exchange = exchange;
            query = Query.parse(exchange.parameters());
            representation = Representation.of(exchange);
            preferences = Preferences.of(exchange);
            window = Window.of(query, exchange.header("Range"));
            head = exchange.context().method().equals(HandlerType.HEAD);
        }

        boolean answer(Plan plan, List<Node> nodes) {
            try {
                if (plan instanceof AggregatePlan aggregate) {
                    send(
                            plan,
                            Aggregation.read(aggregate, nodes, window.offset(), window.limit(), exchange.allowance()));
                } else {
                    answerWithRows(plan.rows("a read"), nodes);
                }
                return true;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private void answerWithRows(ReadPlan plan, List<Node> nodes) throws IOException {
            Count count = preferences.count();
            long limit = window.limit().orElse(Long.MAX_VALUE);
            boolean small = limit <= PageReader.LARGEST_PAGE;
            if (!head || count != Count.EXACT) {
                Page page = new PageReader(plan, nodes, count, exchange.allowance())
                        .read(window.offset(), small ? (int) limit : TRIAL_ROWS + 1, false);
                if (small || page.rows().size() <= TRIAL_ROWS) {
                    send(plan, page);
                    return;
                }
            }
            // Content-Range comes before the rows, so they are counted first, in the snapshot that they are read in.
            if (head || representation == Representation.OBJECT) {
                long total = new PageReader(plan, nodes, Count.EXACT, exchange.allowance())
                        .read(0, 0, false)
                        .total()
                        .orElseThrow();
                representation.check(window.rowsOf(total));
                exchange.send(
                        describe(window.rowsOf(total), OptionalLong.of(total)),
                        representation.contentType(),
                        new byte[0]);
                return;
            }
            try (RowStream rows = new RowStream(
                    plan, nodes, Count.EXACT, Lane.STREAM, exchange.allowance(), window.offset(), window.limit())) {
                exchange.allowance().lift();
                exchange.context()
                        .status(describe(window.rowsOf(rows.total().orElseThrow()), rows.total()))
                        .contentType(representation.contentType());
                stream(plan, rows);
            }
        }

        /** A failure from here on must not be tried again, because rows have gone out. */
        private void stream(ReadPlan plan, RowStream rows) throws IOException {
            try {
                representation.rowFormat(plan.outputs()).stream(
                        rows, exchange.context().outputStream());
            } catch (FanfoldException e) {
                exchange.context().res().flushBuffer();
                throw ErrorCode.DATABASE_FAULT.error(e.getMessage());
            }
        }

        private void send(Plan plan, Page page) throws IOException {
            Bytes body = representation.render(plan.outputs(), page.rows());
            exchange.send(describe(page.rows().size(), page.total()), representation.contentType(), body);
        }

        /** Sets the headers, and returns the status. */
        private int describe(long rows, OptionalLong counted) {
            boolean shown = preferences.count() != Count.NONE;
            long total = Math.max(counted.orElse(0), rows == 0 ? 0 : window.offset() + rows);
            preferences.appliedHeader().forEach(exchange.context()::header);
            exchange.context()
                    .header(
                            "Content-Range",
                            (rows == 0 ? "*" : window.offset() + "-" + (window.offset() + rows - 1)) + "/"
                                    + (shown ? total : "*"));
            if (shown && window.offset() > total) {
                throw ErrorCode.BAD_RANGE
                        .error("Requested range not satisfiable")
                        .withDetails("An offset of " + window.offset() + " was requested, but there are only " + total
                                + " rows.");
            }
            return shown && rows < total ? 206 : 200;
        }
    }
}
