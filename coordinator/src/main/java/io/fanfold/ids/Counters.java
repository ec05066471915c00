package io.fanfold.ids;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Table;
import java.util.List;
import java.util.function.Function;

/** Takes blocks from the shards' counters, and arms a counter that is new, near its ceiling, or possibly rewound. */
public final class Counters {
    /** A format 1 shard has no column {@code reserved}. */
    private static final String STATES = """
            SELECT relation::text, _fanfold.incarnation(counter), position, ceiling,
                   incarnation IS DISTINCT FROM _fanfold.incarnation(counter), position < coalesce((to_jsonb(s) ->> 'reserved')::bigint, 0)
            FROM _fanfold.seeds s JOIN pg_class ON oid = counter, coalesce(pg_sequence_last_value(counter), 0) position
            """;

    private final MetadataStore store;

    private record State(
            String table, String incarnation, long position, long ceiling, boolean unarmed, boolean setBack) {}

    /** Runs work on a shard. A pooled connection is not held while the store is asked. */
    private interface ShardAccess {
        <T> T use(Function<Session, T> work);
    }

    public Counters(MetadataStore store) {
        this.store = store;
    }

    /** Leaves each counter of the shard past all that it may have handed out. */
    public void arm(Session shard, int seed) {
        arm(seed, new ShardAccess() {
            @Override
            public <T> T use(Function<Session, T> work) {
                return work.apply(shard);
            }
        });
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
        arm(node.seed(), new ShardAccess() {
            @Override
            public <T> T use(Function<Session, T> work) {
                return node.errand(allowance, link -> link.use(work));
            }
        });
    }

    /** Gives a store that was restored the shard's mark back. */
    void restoreMark(Node node, Allowance allowance) {
        long ceiling = node.errand(
                allowance, link -> link.use(session -> session.number("SELECT max(ceiling) FROM _fanfold.seeds")));
        store.run(transaction -> HighWaterMarks.restore(transaction, node.seed(), ceiling));
    }

    private void arm(int seed, ShardAccess shard) {
        List<State> all = shard.use(session -> session.list(
                STATES,
                row -> new State(
                        row.getString(1),
                        row.getString(2),
                        row.getLong(3),
                        row.getLong(4),
                        row.getBoolean(5),
                        row.getBoolean(6))));
        List<State> inNeed = all.stream()
                .filter(state -> state.unarmed()
                        || state.setBack()
                        || state.ceiling() < Math.min(state.position() + HighWaterMarks.STEP / 2, Ids.last(seed)))
                .toList();
        if (inNeed.isEmpty()) {
            return;
        }
        boolean jumping = inNeed.stream().anyMatch(state -> state.unarmed() || state.setBack());
        long ceiling = all.stream().mapToLong(State::ceiling).max().orElse(0);
        long reached = Math.max(inNeed.stream().mapToLong(State::position).max().orElse(0), jumping ? ceiling : 0);
        HighWaterMarks.Raise raise =
                store.run(transaction -> HighWaterMarks.raise(transaction, seed, reached, jumping));
        for (State state : inNeed) {
            shard.use(session -> session.update(
                    "SELECT _fanfold.arm(?, ?, ?, ?)",
                    state.table(),
                    state.incarnation(),
                    Math.max(raise.before(), ceiling),
                    raise.after()));
        }
    }
}
