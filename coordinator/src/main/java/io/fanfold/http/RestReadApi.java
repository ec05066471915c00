package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.query.Aggregation;
import io.fanfold.query.Count;
import io.fanfold.query.Page;
import io.fanfold.query.PageReader;
import io.fanfold.query.Routes;
import io.fanfold.query.RowStream;
import io.fanfold.query.plan.AggregatePlan;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.syntax.Parameter;
import io.fanfold.query.syntax.Query;
import io.fanfold.render.Bytes;
import io.fanfold.render.RowFormat;
import io.fanfold.topology.Topology;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code GET} and {@code HEAD} in PostgREST's dialect. */
public record RestReadApi(Topology topology) {
    static final String PATH = "/rest/v1/{table}";

    /** A read with no limit is first tried as a page of this size, because most are small. */
    private static final int TRIAL_ROWS = 149;
    /** The share of the coordinator's memory for rows at which that try gives way to a stream. */
    private static final double TRIAL_SHARE = 0.25;
    /** The shards' groups are copied into the statement that combines them. */
    private static final int GROUP_COPIES = 2;

    private static final Pattern RANGE = Pattern.compile("(?i:items=)?(\\d{1,20})-(\\d{0,20})");
    /** HTTP has a server ignore a range in a unit that it does not know. */
    private static final Pattern FOREIGN_RANGE = Pattern.compile("(?!(?i:items)=)[\\w!#$%&'*+.^`|~-]+=.*");

    private record Window(long offset, OptionalLong limit) {
        /** The part of the query's window that the {@code Range} header also covers. */
        static Window of(Query query, String range) {
            long offset = query.offset();
            long end = query.limit().isPresent() ? offset + query.limit().getAsLong() : Long.MAX_VALUE;
            if (!range.isEmpty() && !FOREIGN_RANGE.matcher(range.strip()).matches()) {
                Matcher bounds = RANGE.matcher(range.strip());
                if (!bounds.matches()
                        || (!bounds.group(2).isEmpty() && bound(bounds.group(2)) < bound(bounds.group(1)))) {
                    throw ErrorCode.BAD_RANGE
                            .error("Requested range not satisfiable")
                            .withDetails("Range must look like 0-19, with the lower bound first.");
                }
                offset = Math.max(offset, bound(bounds.group(1)));
                end = bounds.group(2).isEmpty() ? end : Math.min(end, bound(bounds.group(2)) + 1);
            }
            return new Window(
                    offset, end == Long.MAX_VALUE ? OptionalLong.empty() : OptionalLong.of(Math.max(end - offset, 0)));
        }

        /** A client that wants all rows may name the largest number that it has. */
        private static long bound(String digits) {
            return new Parameter("Range", digits).rows();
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

    private void read(Exchange exchange) {
        Read read = new Read(exchange);
        topology.attempt(exchange.allowance(), view -> {
            Plan plan = Plan.of(view, exchange.table(), read.query, read.representation.format());
            return Routes.read(view, plan.source(), nodes -> read.answer(plan, nodes));
        });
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
                    exchange.allowance().weighRows(GROUP_COPIES);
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
            long heldBefore = exchange.allowance().heldBytes();
            Optional<Page> page = head && preferences.count() == Count.EXACT ? Optional.empty() : tryPage(plan, nodes);
            if (page.isPresent()) {
                send(plan, page.get());
                return;
            }
            exchange.allowance().releaseSince(heldBefore);
            if (head || representation == Representation.OBJECT) {
                OptionalLong total = new PageReader(plan, nodes, Count.EXACT, exchange.allowance())
                        .read(0, 0, false)
                        .total();
                long rows = window.rowsOf(total.orElseThrow());
                representation.check(rows);
                if (head) {
                    exchange.send(describe(rows, total), representation.contentType(), new byte[0]);
                    return;
                }
            }
            // Content-Range comes before the rows, so they are counted first, in the snapshot that they are read in.
            try (RowStream rows = new RowStream(
                    plan, nodes, Count.EXACT, Lane.STREAM, exchange.allowance(), window.offset(), window.limit())) {
                exchange.allowance().lift();
                send(plan, rows, window.rowsOf(rows.total().orElseThrow()), rows.total());
            }
        }

        /** The whole answer, unless it has too many rows or too large ones for a page. */
        private Optional<Page> tryPage(ReadPlan plan, List<Node> nodes) {
            long limit = window.limit().orElse(Long.MAX_VALUE);
            boolean small = limit <= PageReader.LARGEST_PAGE;
            // Slow clients can hold the connections for streams for long, so then whatever can be a page is one.
            int most = small
                    ? (int) limit
                    : nodes.stream().anyMatch(node -> node.isBusy(Lane.STREAM)) ? PageReader.LARGEST_PAGE : TRIAL_ROWS;
            PageReader reader = new PageReader(plan, nodes, preferences.count(), exchange.allowance());
            return exchange.allowance()
                    .unlessRefused(
                            small ? 1 : TRIAL_SHARE,
                            () -> Optional.of(reader.read(window.offset(), small ? most : most + 1, false))
                                    .filter(page -> page.rows().size() <= most),
                            refusal -> Optional.empty());
        }

        private void send(Plan plan, Page page) throws IOException {
            send(plan, page.rows().iterator(), page.rows().size(), page.total());
        }

        private void send(Plan plan, Iterator<Row> rows, long count, OptionalLong total) throws IOException {
            representation.check(count);
            Bytes body = Bytes.into(exchange.output(describe(count, total), representation.contentType()));
            RowFormat format = representation.rowFormat(plan.outputs());
            try {
                if (representation == Representation.OBJECT) {
                    format.row(body, rows.next(), true);
                } else {
                    format.write(body, rows);
                }
                body.flush();
            } catch (FanfoldException e) {
                if (body.flushed() == 0) {
                    throw e;
                }
                // Rows have gone out, so the read must not be tried again.
                if (!exchange.context().res().isCommitted()) {
                    exchange.context().res().flushBuffer();
                }
                throw ErrorCode.DATABASE_FAULT.error(e.getMessage());
            }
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
