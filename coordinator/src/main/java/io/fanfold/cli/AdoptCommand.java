package io.fanfold.cli;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Passwords;
import io.fanfold.error.ErrorCode;
import io.fanfold.lifecycle.Adoption;
import io.fanfold.lifecycle.Obstacles;
import io.fanfold.lifecycle.Proposal;
import io.fanfold.schema.SchemaFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "adopt",
        description = "Makes a database that you have shard 0 of a new cluster, with its rows and IDs as they are.",
        footer = {
            "%nExample:",
            "  fanfold adopt --url postgresql://app@db/shop --schema schema --init",
            "  fanfold adopt --url postgresql://app@db/shop --schema schema --reference-url postgresql://app@ref/shop --dry-run",
            "  fanfold adopt --url postgresql://app@db/shop --schema schema --reference-url postgresql://app@ref/shop"
        })
final class AdoptCommand implements Callable<Integer> {
    @Option(names = "--url", required = true, description = "The database to adopt.")
    private String url;

    @Option(names = "--schema", required = true, paramLabel = "DIR", description = "The schema folder.")
    private Path schema;

    @Option(
            names = "--reference-url",
            paramLabel = "URL",
            description = "An empty database, to become the reference database.")
    private @Nullable String referenceUrl;

    @Option(
            names = "--shard-reference-url",
            paramLabel = "URL",
            description = "The reference database as the adopted one reaches it, if that differs.")
    private @Nullable String shardReferenceUrl;

    @Option(names = "--name", defaultValue = "shard-0", description = "The shard's name. Default: ${DEFAULT-VALUE}.")
    private String name;

    @Option(names = "--init", description = "Only propose the schema folder, from the database's catalog.")
    private boolean init;

    @Option(names = "--dry-run", description = "Only list the obstacles, and write the SQL that would fix them.")
    private boolean dryRun;

    @Option(
            names = "--fixes",
            defaultValue = "adopt-fixes.sql",
            paramLabel = "FILE",
            description = "Where --dry-run writes. Default: ${DEFAULT-VALUE}.")
    private Path fixes;

    @Option(
            names = "--pg-bin",
            paramLabel = "DIR",
            description = "The folder with pg_dump, for --init. Default: the PATH.")
    private @Nullable Path postgresBin;

    @Mixin
    private StoreOptions store;

    @Override
    public Integer call() {
        Database existing = new Database("the adopted database", DatabaseUrl.parse(url), Passwords.fromEnvironment());
        Optional<Database> reference = Optional.ofNullable(referenceUrl).map(ClusterOptions::reference);
        if (init) {
            Proposal.write(
                    existing,
                    schema,
                    postgresBin == null
                            ? "pg_dump"
                            : postgresBin.resolve("pg_dump").toString(),
                    System.out::println);
        }
        if (dryRun) {
            // With no reference database yet, the server is checked as if it were to hold that too.
            return report(Obstacles.find(existing, reference.orElse(existing), SchemaFolder.read(schema)));
        } else if (!init) {
            new Adoption(
                            existing,
                            reference.orElseThrow(
                                    () -> ErrorCode.MISCONFIGURED.error("Name an empty database with --reference-url")),
                            store.clusterFile(),
                            SchemaFolder.read(schema))
                    .run(name, shardReferenceUrl, System.out::println);
        }
        return 0;
    }

    private int report(Obstacles obstacles) {
        if (obstacles.findings().isEmpty()) {
            System.out.println("Nothing is in the way");
            return 0;
        }
        System.out.println(obstacles.findings().stream().distinct().collect(joining("\n", "In the way:\n", "\n")));
        if (!obstacles.fixes().isEmpty()) {
            try {
                Files.writeString(fixes, obstacles.fixes());
            } catch (IOException e) {
                throw ErrorCode.MISCONFIGURED.error("Cannot write " + fixes).withDetails(e.toString());
            }
            System.out.println(obstacles.fixes() + "This SQL is in " + fixes
                    + ". Read it, run it on the database, and run adopt --init again.");
        }
        return 1;
    }
}
