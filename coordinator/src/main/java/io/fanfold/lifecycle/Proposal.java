package io.fanfold.lifecycle;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Database;
import io.fanfold.database.Json;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.schema.ForeignKey;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SystemSchema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code adopt --init}: a first schema folder for a database that exists, to be edited by its owner. */
public final class Proposal {
    private static final String SCRIPT = "V1__adopted.sql";
    /** A table with this part of the largest one's rows is worth sharding. */
    private static final double LARGE = 0.1;
    /** A table with less than this part of its child's rows is taken for a lookup table. */
    private static final double PARENT = 0.05;

    private static final Pattern DUMP_SESSION = Pattern.compile(
            "(?m)^(\\\\(un)?restrict .*|SET (?!check_function_bodies)\\w+ = .*;|SELECT pg_catalog.set_config\\('search_path'.*)\n");

    private Proposal() {}

    /** Writes the schema afresh, and {@code fanfold.yaml} unless the folder has one. */
    public static void write(Database existing, Path folder, String pgDump, Consumer<String> report) {
        try (Session session = existing.connect()) {
            if (SystemSchema.identity(session).isPresent()) {
                throw ErrorCode.CONFLICT.error(existing.url() + " is part of a cluster already");
            }
            Files.createDirectories(folder);
            try (Stream<Path> files = Files.list(folder)) {
                if (files.map(file -> file.getFileName().toString())
                        .anyMatch(name -> name.endsWith(".sql") && !name.equals(SCRIPT))) {
                    throw ErrorCode.CONFLICT
                            .error(folder + " has SQL files of its own")
                            .withHint("Give --init an empty folder.");
                }
            }
            Files.writeString(folder.resolve(SCRIPT), roles(session) + dump(existing, pgDump));
            report.accept("Wrote " + folder.resolve(SCRIPT));
            if (!Files.exists(folder.resolve(Layout.FILE))) {
                Files.writeString(folder.resolve(Layout.FILE), layout(Relation.readAll(session), session));
                report.accept("Wrote " + folder.resolve(Layout.FILE)
                        + ", a guess from table sizes and foreign keys. Check it.");
            }
        } catch (IOException e) {
            throw ErrorCode.MISCONFIGURED
                    .error("Cannot write the schema folder")
                    .withDetails(e.getMessage())
                    .withHint("It needs a folder that can be written, and pg_dump on the PATH or in --pg-bin.");
        }
    }

    /** Grants and policies name roles, which the other servers may lack. */
    private static String roles(Session session) {
        return String.join("", session.texts("""
                SELECT format(E'DO %L;\\n', format('BEGIN IF to_regrole(%L) IS NULL THEN CREATE ROLE %I; END IF; END', quote_ident(rolname), rolname))
                FROM pg_roles WHERE rolname <> current_user AND rolname !~ '^pg_' AND oid IN (
                    SELECT refobjid FROM pg_shdepend WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()))
                ORDER BY rolname
                """));
    }

    private static String dump(Database existing, String pgDump) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(
                        pgDump,
                        "--schema-only",
                        "--no-owner",
                        "--no-publications",
                        "--no-subscriptions",
                        "--no-tablespaces",
                        "--no-password",
                        "--encoding=UTF8",
                        "--exclude-table=*.flyway_schema_history",
                        "--dbname=" + existing.url())
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        existing.passwords()
                .of(existing.url())
                .ifPresent(password -> builder.environment().put("PGPASSWORD", password));
        Process process = builder.start();
        String dump = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw ErrorCode.MISCONFIGURED
                    .error("pg_dump failed")
                    .withHint("It must be as new as the server. Name its folder with --pg-bin.");
        }
        // Only the head and the tail are the dump's own settings; between them the same words may be a function's.
        int body = Math.max(dump.indexOf("\nCREATE "), 0);
        return DUMP_SESSION.matcher(dump.substring(0, body)).replaceAll("")
                + dump.substring(body).replaceFirst("\n\\\\unrestrict \\w+\\s*\\z", "\n");
    }

    private static String layout(Map<String, Relation> relations, Session session) {
        Map<String, Long> sizes = new HashMap<>();
        relations.forEach((name, relation) -> {
            long estimate =
                    session.number("SELECT reltuples::bigint FROM pg_class WHERE oid = ?::regclass", relation.sql());
            sizes.put(name, estimate > 0 ? estimate : session.number("SELECT count(*) FROM " + relation.sql()));
        });
        ToLongFunction<String> size = name -> sizes.getOrDefault(name, 0L);
        List<String> largestFirst = relations.keySet().stream()
                .sorted(Comparator.comparingLong(size).reversed())
                .toList();
        Set<String> sharded = new TreeSet<>();
        for (String name : largestFirst) {
            String root = rootOf(name, relations, size);
            boolean looksUp =
                    sharded.stream().anyMatch(table -> targets(relations, table).anyMatch(root::equals));
            if (size.applyAsLong(name) >= LARGE * size.applyAsLong(largestFirst.get(0))
                    && !looksUp
                    && !sharded.contains(name)) {
                addFamily(root, relations, sharded);
            }
        }
        Map<Boolean, List<String>> rest = relations.values().stream()
                .filter(relation -> !sharded.contains(relation.name()))
                .collect(Collectors.partitioningBy(
                        relation -> relation.primaryKey().isEmpty() || relation.unlogged(),
                        Collectors.mapping(Relation::name, Collectors.toList())));
        return section("sharded", sharded, size)
                + section("reference", requireNonNull(rest.get(false)), size)
                + section("unmanaged", requireNonNull(rest.get(true)), size);
    }

    private static String rootOf(String table, Map<String, Relation> relations, ToLongFunction<String> size) {
        return targets(relations, table)
                .filter(parent -> size.applyAsLong(parent) < size.applyAsLong(table)
                        && size.applyAsLong(parent) >= PARENT * size.applyAsLong(table))
                .max(Comparator.comparingLong(size))
                .map(parent -> rootOf(parent, relations, size))
                .orElse(table);
    }

    private static void addFamily(String table, Map<String, Relation> relations, Set<String> sharded) {
        if (sharded.add(table)) {
            relations.keySet().stream()
                    .filter(child -> targets(relations, child).anyMatch(table::equals))
                    .forEach(child -> addFamily(child, relations, sharded));
        }
    }

    private static Stream<String> targets(Map<String, Relation> relations, String table) {
        return requireNonNull(relations.get(table)).foreignKeys().stream().map(ForeignKey::target);
    }

    private static String section(String key, Collection<String> names, ToLongFunction<String> size) {
        return key + ":\n"
                + names.stream()
                        .map(name -> String.format(
                                Locale.ROOT,
                                "  - %s  # about %,d rows\n",
                                new String(Json.write(name), UTF_8),
                                size.applyAsLong(name)))
                        .collect(joining());
    }
}
