package io.fanfold.ids;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Table;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes blocks from the shards' counters, and arms a counter that is new, near its ceiling, or possibly rewound. */
final class Counters {
    private static final String IN_NEED = """
            SELECT relation::text, relname, _fanfold.incarnation(counter), incarnation, coalesce(pg_sequence_last_value(counter), 0)
            FROM _fanfold.seeds JOIN pg_class ON oid = counter
            WHERE incarnation IS DISTINCT FROM _fanfold.incarnation(counter)
               OR ceiling < least(pg_sequence_last_value(counter) + ?, ?)
            """;

    private final MetadataStore store;

    private record State(
            String table,
            String counter,
            String incarnation,
            @Nullable String armedIn,
            long reached) {}

    Counters(MetadataStore store) {
        this.store = store;
    }

    /** The first ID of each block. */
    long[] reserve(Node node, Table table, int blocks, Allowance allowance) {
        Sql reserve = new Sql("SELECT unnest(_fanfold.reserve(")
                .bind(table.sql())
                .add(", ")
                .bind(Integer.toString(blocks))
                .add("))");
        for (int attempt = 0; attempt < 3; attempt++) {
            List<Row> starts =
                    node.errand(allowance, link -> link.query(reserve)).get(0);
            if (!starts.isEmpty()) {
                return starts.stream().mapToLong(row -> row.number(0)).toArray();
            }
            arm(node, allowance);
        }
        throw ErrorCode.CONFLICT
                .error("Shard " + node.name() + " has no IDs left for " + table.name())
                .withHint("Set its priority to 0, and add a shard.");
    }

    void arm(Node node, Allowance allowance) {
        List<State> states = node.errand(
                allowance,
                link -> link.use(session -> session.list(
                        IN_NEED,
                        row -> new State(
                                row.getString(1), row.getString(2), row.getString(3), row.getString(4), row.getLong(5)),
                        HighWaterMarks.STEP / 2,
                        Ids.last(node.seed()))));
        for (State state : states) {
            boolean jumping = !state.incarnation().equals(state.armedIn());
            HighWaterMarks.Raise raise = store.run(transaction ->
                    HighWaterMarks.raise(transaction, node.seed(), state.counter(), state.reached(), jumping));
            node.errand(
                    allowance,
                    link -> link.use(session -> session.update(
                            "SELECT _fanfold.arm(?, ?, ?, ?)",
                            state.table(),
                            state.incarnation(),
                            raise.before(),
                            raise.after())));
        }
    }
}
