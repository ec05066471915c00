package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.schema.Layout;
import io.fanfold.schema.RowSecurity;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** What is wrong with a cluster's schema or its reference database, for {@code status} and {@code migrate} to name. */
public final class Problems {
    static final Problem REWOUND = new Problem(
            "The shards have changes of the reference tables that the reference database has lost",
            "Run fanfold reference repair to bring them back, or add --source reference to discard them.");

    public record Problem(String problem, String remedy) {}

    private Problems() {}

    public static List<Problem> find(Cluster cluster, List<Shard> shards) {
        try (Session reference = cluster.reference().connect(Duration.ofSeconds(10))) {
            List<Problem> problems = find(reference);
            Interleaving interleaving = Interleaving.of(reference);
            if (shards.stream().anyMatch(shard -> shard.seed() >= interleaving.stride())) {
                interleaving
                        .wanted()
                        .forEach(sequence -> problems.add(new Problem(
                                "The sequence " + sequence.sql() + " is not yet unique across shards",
                                "A coordinator sees to that once all shards are up, and so does fanfold migrate.")));
            }
            problems.addAll(leftPrepared(reference));
            cluster.askReachable(shards, Problems::leftPrepared).values().forEach(problems::addAll);
            return problems;
        }
    }

    private static List<Problem> leftPrepared(Session session) {
        return session.list(
                """
                SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND gid LIKE 'fanfold%' AND prepared < now() - interval '1 minute'
                """,
                row -> new Problem(
                        "The transaction '" + row.getString(1) + "' is still prepared on " + session.label()
                                + ", with its locks",
                        "Start any database that is down. If none is, a coordinator's log says why it stays and what to run."));
    }

    static List<Problem> find(Session reference) {
        List<Problem> problems = new ArrayList<>();
        reference.rehearse(() -> {
            reference.execute(ScriptSession.LOCK_BRIEFLY);
            if (reference.test("SELECT rewound FROM _fanfold.node")) {
                problems.add(REWOUND);
            }
            SchemaCheck schema = SchemaCheck.ofServed(reference, Layout.stored(reference));
            schema.violations()
                    .forEach(violation -> problems.add(new Problem(
                            "On " + violation.table() + ", " + violation.reason(),
                            violation.remedy() + ", and run fanfold migrate.")));
            if (!reference.test("SELECT holds_rows FROM _fanfold.node")) {
                RowSecurity.withRows(reference, schema.catalog().shardedSql())
                        .forEach(table -> problems.add(new Problem(
                                "The reference database has rows of the sharded table " + table
                                        + ", which no request sees",
                                "Post them through the API, and then delete them there.")));
            }
        });
        return problems;
    }
}
