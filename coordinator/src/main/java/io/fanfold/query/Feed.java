package io.fanfold.query;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Row;
import io.fanfold.query.merge.KeyOrder;
import io.fanfold.query.plan.Output;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.syntax.Options;
import io.fanfold.query.syntax.Parameter;
import io.fanfold.query.syntax.Query;
import io.fanfold.topology.View;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;

/** A request for one page of a table, by number or by cursor. */
public final class Feed {
    private static final Set<String> OPTIONS =
            Set.of("page", "size", "cursor", "count", "partial", "plan", "explain", "limit", "offset");
    private static final int DEFAULT_SIZE = 20;

    private final String table;
    private final List<Parameter> parameters;
    private final Query query;
    private final long page;
    private final int size;
    private final Optional<String> cursor;
    private final Count count;
    private final boolean partial;
    private final boolean basePlan;
    private final boolean explain;

    /**
     * @param page empty for a page that was asked for by cursor
     * @param missingShards present if the request allowed any to be missing
     */
    public record Result(
            List<Output> outputs,
            List<Row> rows,
            OptionalLong page,
            int size,
            Optional<String> nextCursor,
            Optional<String> previousCursor,
            OptionalLong total,
            Optional<Set<String>> missingShards,
            Optional<Explanation> explanation) {}

    public record Explanation(String plan, String merge, List<String> shards, List<Allowance.Trace> statements) {}

    public Feed(String table, List<Parameter> all) {
        Options options = Options.split(all, OPTIONS);
        if (options.get("limit").isPresent() || options.get("offset").isPresent()) {
            throw ErrorCode.BAD_PARAMETER
                    .error("A feed takes page and size, not limit and offset")
                    .withHint("Those belong to /rest/v1/" + table + ".");
        }
        this.table = table;
        parameters = options.rest();
        query = Query.parse(parameters);
        page = options.get("page")
                .map(option -> option.number(1, Long.MAX_VALUE))
                .orElse(1L);
        size = options.get("size")
                .map(option -> (int) option.number(1, PageReader.LARGEST_PAGE))
                .orElse(DEFAULT_SIZE);
        cursor = options.get("cursor").map(Parameter::value).filter(text -> !text.isEmpty());
        count = options.get("count")
                .map(option -> Count.valueOf(option.choice("exact", "planned").toUpperCase(Locale.ROOT)))
                .orElse(Count.NONE);
        partial = options.get("partial").map(option -> option.choice("allow")).isPresent();
        basePlan = options.get("plan").map(option -> option.choice("base")).isPresent();
        explain = options.get("explain")
                .map(option -> Boolean.parseBoolean(option.choice("true", "false")))
                .orElse(false);
        if (cursor.isPresent() && options.get("page").isPresent()) {
            throw ErrorCode.BAD_PARAMETER.error("cursor replaces page; give only one of them");
        }
    }

    public Result read(View view, Allowance allowance) {
        ReadPlan forward = Plan.of(view, table, query, Plan.Format.JSON).rows("a feed");
        int digest = PageCursor.digest(forward, parameters);
        PageCursor from = cursor.map(
                        text -> PageCursor.parse(text, digest, forward.keys().size()))
                .orElse(null);
        boolean backward = from != null && from.backward();
        ReadPlan plan = from == null ? forward : (backward ? forward.reversed() : forward).after(from.key());
        Set<String> missing = new TreeSet<>(from == null ? Set.of() : from.missing());
        List<Allowance.Trace> traces = explain ? allowance.trace() : List.of();
        long offset = Math.min(page - 1, Query.LARGEST_OFFSET / size) * size;

        Page found = Routes.read(
                view,
                plan.source(),
                partial,
                missing,
                nodes -> new PageReader(plan, nodes, count, allowance).read(offset, size + 1, basePlan));

        boolean more = found.rows().size() > size;
        List<Row> rows = new ArrayList<>(more ? found.rows().subList(0, size) : found.rows());
        if (backward) {
            Collections.reverse(rows);
        }
        boolean hasNext = !rows.isEmpty() && (backward || more);
        boolean hasPrevious = !rows.isEmpty() && (backward ? more : from != null || page > 1);
        return new Result(
                plan.outputs(),
                rows,
                from == null ? OptionalLong.of(page) : OptionalLong.empty(),
                size,
                hasNext
                        ? Optional.of(new PageCursor(digest, false, plan.keyOf(rows.get(rows.size() - 1)), missing)
                                .toString())
                        : Optional.empty(),
                hasPrevious
                        ? Optional.of(new PageCursor(digest, true, plan.keyOf(rows.get(0)), missing).toString())
                        : Optional.empty(),
                found.total(),
                partial || !missing.isEmpty() ? Optional.of(missing) : Optional.empty(),
                explain ? Optional.of(explanation(plan, found, traces)) : Optional.empty());
    }

    private static Explanation explanation(ReadPlan plan, Page page, List<Allowance.Trace> traces) {
        return new Explanation(
                page.strategy(),
                KeyOrder.of(plan).isPresent() ? "coordinator" : "postgresql",
                traces.stream().map(Allowance.Trace::shard).distinct().toList(),
                traces);
    }
}
