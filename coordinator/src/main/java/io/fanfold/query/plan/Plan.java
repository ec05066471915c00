package io.fanfold.query.plan;

import io.fanfold.error.ErrorCode;
import io.fanfold.query.syntax.Query;
import io.fanfold.schema.Table;
import io.fanfold.topology.View;
import java.util.List;
import java.util.function.UnaryOperator;

/** A query that has been checked against the catalog. */
public sealed interface Plan permits ReadPlan, AggregatePlan {
    /** What the fields will be turned into, which decides how the databases must print them. */
    enum Format {
        JSON,
        TEXT
    }

    static Plan of(View view, String tableName, Query query, Format format) {
        Table table = view.catalog().table(tableName);
        Scope scope = new Scope(view.catalog(), table, query, 0);
        Source source = new Source(table, view.fence(), scope.conditions(), Filters.seeds(table, query.where()));
        UnaryOperator<Output> printed = format == Format.JSON ? Output::forJson : UnaryOperator.identity();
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
