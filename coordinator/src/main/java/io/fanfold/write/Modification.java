package io.fanfold.write;

import static io.fanfold.database.Quote.identifier;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Sql;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.plan.Source;
import io.fanfold.schema.Column;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Table;
import io.fanfold.topology.View;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;

/** The statement of an update or a delete, which is the same on every database that may hold its rows. */
final class Modification {
    private final Source source;
    private final Sql change;
    private final Map<String, Long> idsSet = new LinkedHashMap<>();

    Modification(Source source, WriteRequest request, BodyRows rows) {
        this.source = source;
        Table table = source.table();
        if (request.query().where().isEmpty()) {
            throw ErrorCode.MISSING_FILTER
                    .error("An update or a delete needs a filter")
                    .withHint("To reach every row, say so, as in "
                            + table.relation().primaryKey().get(0) + "=not.is.null.");
        }
        if (request.verb() == WriteRequest.Verb.DELETE) {
            change = new Sql("DELETE").add(source.from());
            return;
        } else if (rows.size() != 1) {
            throw ErrorCode.BAD_BODY.error("The body of an update must be one JSON object");
        }
        rows.columns().stream()
                .map(Column::name)
                .filter(table.seedColumns()::contains)
                .forEach(name -> rows.id(0, name).ifPresent(id -> idsSet.put(name, id)));
        change = rows.columns().isEmpty() ? new Sql() : update(rows, request.missingIsDefault());
    }

    List<Step> steps(View view) {
        return change.isEmpty()
                ? List.of()
                : source.route(view, Set.of()).stream()
                        .map(node -> new Step(node, check(node), change, List.of()))
                        .toList();
    }

    private Sql update(BodyRows rows, boolean missingIsDefault) {
        StringJoiner assignments = new StringJoiner(", ");
        StringJoiner values = new StringJoiner(", ");
        for (Column column : rows.columns()) {
            String name = identifier(column.name());
            assignments.add(name + " = " + (missingIsDefault && !rows.has(0, column) ? "DEFAULT" : "r." + name));
            values.add(rows.value(column) + " AS " + name);
        }
        // The limit tells the planner that there is one row.
        return new Sql("UPDATE " + source.table().sql() + " " + ReadPlan.ALIAS + " SET " + assignments
                        + " FROM (SELECT " + values)
                .add(rows.from(List.of(0), null, rows.columns(), false))
                .add(" LIMIT 1) r WHERE true")
                .add(source.conditions());
    }

    /** Refuses to give a row an ID of another shard, which its constraints would only call missing or out of range. */
    private Sql check(Node node) {
        Sql check = new Sql();
        idsSet.forEach((column, id) -> {
            if (Ids.seedOf(id) != node.seed()) {
                check.add("SELECT _fanfold.refuse('FF009', ")
                        .bind("A row on shard " + node.name() + " cannot get the " + column + " " + id
                                + ", which belongs to another shard:"
                                + " rows do not move between shards. Delete it and insert it anew.")
                        .add(") WHERE EXISTS (SELECT")
                        .add(source.from())
                        .add("); ");
            } else if (column.equals(source.table().idColumn())) {
                check.add(Step.checkIssued(source.fence(), source.table(), Math.max(id, 1), id));
            }
        });
        return check;
    }
}
