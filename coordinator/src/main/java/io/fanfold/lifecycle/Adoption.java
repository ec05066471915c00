package io.fanfold.lifecycle;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.replication.Guards;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.schema.Seeds;
import io.fanfold.schema.Sequence;
import io.fanfold.schema.SystemSchema;
import io.fanfold.schema.Table;
import io.fanfold.script.History;
import io.fanfold.script.Script;
import io.fanfold.topology.Cluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** {@code fanfold adopt}: makes a database that exists shard 0, with no row of it rewritten. It resumes after a kill. */
public record Adoption(Database existing, Database reference, Optional<Path> fdbClusterFile, SchemaFolder folder) {
    /** @param referenceUrl the reference database as the adopted one reaches it, if that differs */
    public void run(String name, @Nullable String referenceUrl, Consumer<String> report) {
        List<String> findings = Obstacles.find(existing, reference, folder).findings();
        if (!findings.isEmpty()) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error("The database cannot be adopted yet")
                    .withDetails(String.join("\n", findings))
                    .withHint("With --dry-run, adopt writes the SQL that would fix it.");
        }
        ClusterMigration.run(reference, fdbClusterFile, folder, report);
        try (Cluster cluster = Cluster.open(reference, fdbClusterFile)) {
            ShardAdmin admin = new ShardAdmin(cluster);
            ShardAdmin.Settings settings =
                    new ShardAdmin.Settings(existing.url().toString(), referenceUrl, null, null);
            try (Session source = Locks.schema(reference, report)) {
                if (cluster.map()
                        .find(name)
                        .filter(shard -> shard.url().equals(settings.url()))
                        .isEmpty()) {
                    if (cluster.map().header().nextSeed() > 0) {
                        throw ErrorCode.CONFLICT.error(
                                "Only a cluster that has never had a shard can adopt a database");
                    }
                    ShardAdmin.candidate(cluster.map(), name, settings);
                    takeOver(cluster, source, report);
                    admin.enter(name, settings);
                }
            }
            admin.join(cluster.map().shard(name));
            report.accept(existing.url() + " is now shard " + name + ", with seed 0");
        }
    }

    private void takeOver(Cluster cluster, Session source, Consumer<String> report) {
        Catalog catalog = Catalog.read(source);
        try (Session session = existing.with(cluster.reference().settings()).connect()) {
            refuseDifferences(Relation.readAll(session), catalog);
            if (SystemSchema.identity(session).isEmpty()) {
                Locks.retrying(
                        report,
                        () -> session.transaction(() -> {
                            session.execute("SET LOCAL lock_timeout = '1s'");
                            SystemSchema.install(session, cluster.identity(0));
                            Guards.define(session);
                            catalog.save(session);
                            Guards.installOnShard(session, catalog);
                            Seeds.install(session, catalog, 0, Seeds.Positions.NONE);
                        }));
            }
            session.execute(cluster.identity(0).check());
            session.transaction(() -> History.read(source)
                    .missingFrom(History.read(session))
                    .forEach(entry -> History.add(
                            session,
                            entry,
                            entry.script(source).map(Script::text).orElse(null))));
            ShardJoin.releaseRows(source);
            report.accept("Copying " + catalog.reference().size() + " reference tables, which " + existing.label()
                    + " now refuses to change");
            source.transaction(() -> session.rehearse(() -> {
                TableCopy.repair(session, source, catalog);
                Sequence.readAll(session).values().stream()
                        .filter(sequence -> !sequence.isCounter(catalog))
                        .forEach(sequence -> sequence.copyTo(source));
            }));
            catalog.sharded().forEach(table -> session.execute("ANALYZE " + table.sql()));
        }
    }

    private static void refuseDifferences(Map<String, Relation> actual, Catalog catalog) {
        Function<Relation, String> shape = relation -> relation.columns().stream()
                .map(column -> column.name() + " " + column.type().sql()
                        + (column.type().labels().isEmpty()
                                ? ""
                                : " " + column.type().labels())
                        + (column.type().collation() == null
                                ? ""
                                : " COLLATE " + column.type().collation()) + (column.nullable() ? "" : " NOT NULL"))
                .collect(joining(", ", "(", ") with key " + relation.primaryKey()));
        for (Table table : catalog.tables().values()) {
            String found = shape.apply(requireNonNull(actual.get(table.name())));
            if (!found.equals(shape.apply(table.relation()))) {
                throw ErrorCode.SCHEMA_REFUSED
                        .error("The schema folder does not make " + table.name() + " as the database has it")
                        .withDetails(
                                "The database has " + found + "\nThe folder makes " + shape.apply(table.relation()))
                        .withHint("Run adopt --init again, and use an empty reference database.");
            }
        }
    }
}
