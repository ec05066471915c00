package io.fanfold.cli;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Parallel;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Shard;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * An example's folder: a schema folder, and in {@code .demo} a script that generates rows and some requests to try.
 * The script runs on each shard once for each batch, with {@code :first} and {@code :last} as the rows' numbers.
 */
public record Example(Path folder) {
    private static final int BATCH_ROWS = 10_000;

    /** The launcher says where the distribution or the checkout is. */
    public static Example bundled() {
        return new Example(Path.of(System.getProperty("fanfold.home", "."), "examples", "shop"));
    }

    public SchemaFolder schema() {
        return SchemaFolder.read(folder);
    }

    List<String> requests() {
        return read("requests.txt").lines().filter(line -> !line.isBlank()).toList();
    }

    /** Fills the shards of a new cluster. A shard is filled whole or not at all, and never twice. */
    void generate(Cluster cluster, int rows, ProgressBar progress) {
        List<Shard> shards = cluster.map().serving();
        AtomicLong done = new AtomicLong();
        try (Session reference = cluster.reference().connect()) {
            if (reference.test("SELECT obj_description('_fanfold.node'::regclass) IS NOT NULL")) {
                return;
            }
            String script = read("generate.sql");
            Parallel.each(shards, shard -> {
                long from = (long) rows * shards.indexOf(shard) / shards.size();
                long to = (long) rows * (shards.indexOf(shard) + 1) / shards.size();
                try (Session session = cluster.connect(shard)) {
                    if (!session.test("SELECT obj_description('_fanfold.node'::regclass) IS NOT NULL")) {
                        session.transaction(() -> {
                            for (long first = from; first < to; first += BATCH_ROWS) {
                                long last = Math.min(first + BATCH_ROWS, to);
                                session.execute(script.replace(":first", Long.toString(first + 1))
                                        .replace(":last", Long.toString(last)));
                                progress.show(done.addAndGet(last - first), rows);
                            }
                            session.execute("COMMENT ON TABLE _fanfold.node IS 'filled'");
                        });
                        session.execute("SELECT pg_stat_force_next_flush()");
                        session.execute("VACUUM ANALYZE "
                                + Catalog.read(session).tables().values().stream()
                                        .map(Table::sql)
                                        .collect(joining(", ")));
                    }
                }
            });
            reference.execute("COMMENT ON TABLE _fanfold.node IS 'filled'");
            progress.finish();
        }
    }

    private String read(String name) {
        try {
            return Files.readString(folder.resolve(".demo").resolve(name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
