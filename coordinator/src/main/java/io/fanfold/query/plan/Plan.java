package io.fanfold.query.plan;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Sql;
import io.fanfold.query.syntax.Query;
import io.fanfold.schema.Table;
import io.fanfold.topology.View;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** A query that has been checked against the catalog. */
public sealed interface Plan permits ReadPlan, AggregatePlan {
    /** What the fields will be turned into, which decides how the databases must print them. */
    enum Format {
        JSON,
        /** The REST dialect's CSV. */
        CSV,
        /** Values as they are stored. */
        TEXT
    }

    static Plan of(View view, String tableName, Query query, Format format) {
        Table table = view.catalog().table(tableName);
        Scope scope = new Scope(view.catalog(), table, query, 0);
        Colocation colocation = new Colocation(view.catalog());
        List<Sql> checks = scope.colocationChecks(colocation);
        Sql conditions = new Sql();
        checks.forEach(check -> conditions.add(" AND ").add(check));
        // Any shard may hold a row that is out of place, so all of them must run the checks.
        Optional<Set<Integer>> seeds = checks.isEmpty()
                ? Filters.seeds(column -> colocation.namesShard(table, column), query.where())
                : Optional.empty();
        Source source = new Source(
                table,
                view.fence(),
                conditions.add(scope.conditions()),
                seeds,
                scope.readsReference() || view.copies().isReadBy(table));
        UnaryOperator<Output> printed =
                switch (format) {
                    case JSON -> output -> DomainCasts.checkOutput(output).forJson();
                    case CSV -> DomainCasts::checkOutput;
                    case TEXT -> UnaryOperator.identity();
                };
        return scope.query().hasAggregates()
                ? new AggregatePlan(source, scope, printed)
                : new ReadPlan(source, scope.outputs().stream().map(printed).toList(), scope.totalOrder(), List.of());
    }

    Source source();

    /** The fields of the answer, which are also the first columns of the rows that the plan yields. */
    List<Output> outputs();

    /** This plan, for a use that has no place for aggregates. */
    default ReadPlan rows(String use) {
        if (this instanceof ReadPlan plan) {
            return plan;
        }
        throw ErrorCode.UNSUPPORTED
                .error("Aggregates are not supported in " + use)
                .withHint("Read them with GET /rest/v1/{table}.");
    }
}
