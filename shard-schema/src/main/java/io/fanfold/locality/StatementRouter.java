package io.fanfold.locality;

import static java.util.stream.Collectors.toSet;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Table;
import io.fanfold.script.Route;
import io.fanfold.script.Script;
import io.fanfold.script.Statement;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides where each statement of a script runs, against the schema as it is at the moment of its making. */
public final class StatementRouter {
    private static final Pattern FILLS_COLUMN =
            Pattern.compile("(?i)\\b(default|using|generated|check|(small|big)?serial\\d?)\\b");

    private final Catalog catalog;
    private final Resolver resolver;
    private final LocalityRules rules;
    private final ParseTrees trees;
    private final boolean hasVouchedCode;
    /** The reference tables from which foreign keys' actions lead to sharded rows. */
    private final Set<String> cascading;

    /** How a table that Fanfold does not serve lies on the databases now. */
    public sealed interface Contents {
        /** Every database has the same rows. */
        record Equal() implements Contents {}

        /** Only the shards have rows, and in these columns each has only IDs of its own. The flag says that none is null. */
        record Split(Map<String, Boolean> seedColumns) implements Contents {}

        record Mixed() implements Contents {}
    }

    /** What a statement may do that the next ones must take into account, or that must be prepared for. */
    public enum Effect {
        /** Or the search path, or anything else that a route depends on. */
        CHANGES_SCHEMA,
        CHANGES_UNSERVED_TABLE,
        SETS_SEQUENCE,
        DRAWS_IDS
    }

    /**
     * What a statement needs.
     *
     * @param doubt why it may need the rows of several shards; a script can vouch against that
     * @param proven whether all that it does is known, with nobody's word taken for any of it
     * @param inputs the reference tables whose rows a replay must find as they are now
     * @param draws the sequences, and the unserved tables with theirs, that each shard draws from for its own rows
     *
     */
    public record Routing(
            Route route,
            @Nullable String doubt,
            boolean proven,
            Set<String> inputs,
            Set<String> draws,
            Set<Effect> effects) {
        public static final Routing DECLARATION =
                new Routing(Route.EVERYWHERE, null, true, Set.of(), Set.of(), Set.of(Effect.CHANGES_SCHEMA));

        public boolean may(Effect effect) {
            return effects.contains(effect);
        }
    }

    /** @param contents tells of a table by its name in SQL */
    public StatementRouter(Session reference, Catalog catalog, Layout layout, Function<String, Contents> contents) {

        this.catalog = catalog;
        cascading = reference.texts("""
                WITH RECURSIVE reached (relation) AS (
                    SELECT unnest(?::regclass[])
                    UNION SELECT confrelid::regclass FROM reached JOIN pg_constraint ON conrelid = relation AND contype = 'f'
                          WHERE confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
                SELECT _fanfold.name_of(relation) FROM reached
                """, Quote.array(catalog.shardedSql())).stream()
                .filter(name -> catalog.reference().stream()
                        .anyMatch(table -> table.name().equals(name)))
                .collect(toSet());
        hasVouchedCode = !layout.shardLocal().isEmpty();
        resolver = new Resolver(reference, catalog, layout);
        rules = new LocalityRules(reference, catalog, layout, resolver);
        trees = new ParseTrees(reference, catalog, resolver, contents);
    }

    /** Whether the statement reads or writes no row, and calls no function on any. */
    public static boolean isDeclaration(Statement statement) {
        return !statement.isQuery()
                && !(statement.startsWith("alter table")
                        && FILLS_COLUMN.matcher(statement.sql()).find())
                && !(statement.startsWith("create")
                        && new Mentions(statement.sql()).traits.contains(Mentions.Trait.FILLS_NEW_TABLE));
    }

    /** Whether a block or a call may change the schema, as far as its own text tells. */
    public static boolean declaresWithin(Statement statement) {
        return new Mentions(code(statement)).traits.contains(Mentions.Trait.CHANGES_SCHEMA);
    }

    /** What a statement or a block declares: roles, which belong to the server, and anything else. */
    public record Declarations(boolean roles, boolean others) {}

    public static Declarations declarations(Statement statement) {
        if (!statement.startsWithAny("do", "grant", "revoke")
                && !statement.head().matches("\\w+ (role|user|group) .*")) {
            return new Declarations(false, true);
        }
        Mentions mentions = new Mentions(code(statement));
        return new Declarations(
                mentions.traits.contains(Mentions.Trait.DECLARES_ROLES),
                mentions.traits.contains(Mentions.Trait.DECLARES_OTHERS)
                        || mentions.all.stream()
                                .anyMatch(use ->
                                        use.verb() == Mentions.Verb.INSERT || use.verb() == Mentions.Verb.WRITE));
    }

    public LocalityRules.Sequences sequences() {
        return rules.sequences();
    }

    public Routing route(Script script, Statement statement) {
        Footprint footprint = resolver.footprint(code(statement));
        if (footprint.has(Mentions.Trait.BUILDS_DDL) && footprint.has(Mentions.Trait.READS_CLOCK)) {
            throw script.refusal(
                            statement,
                            "it makes up its DDL from the time or by chance, so a shard that joins later would get another schema")
                    .withHint("Write the dates or values out.");
        }
        if (onlySetsCounters(statement, footprint)) {
            return new Routing(Route.NOWHERE, null, true, Set.of(), Set.of(), Set.of());
        }
        List<Footprint.Use> split =
                footprint.ofTables().filter(use -> !trees.isWhole(use.target())).toList();
        boolean insertsOnly = split.stream().allMatch(use -> use.verb() == Mentions.Verb.INSERT);
        String doubt = footprint.unreadable().stream()
                .filter(via -> !via.vouched())
                .map(via -> through(via) + "runs SQL that Fanfold cannot read")
                .findFirst()
                .or(() -> firedHazard(footprint))
                .orElse(null);
        Route route = split.isEmpty() && footprint.unreadable().isEmpty() ? Route.EVERYWHERE : Route.EACH_SHARD;
        if (!split.isEmpty() && !statement.startsWith("truncate") && !isMaterializedView(statement)) {
            try {
                if ((!prove(statement, footprint, split) || insertsOnly)
                        && footprint.unreadable().isEmpty()) {
                    route = ownRowsRoute(footprint, split);
                }
            } catch (NotLocalException e) {
                doubt = Objects.requireNonNullElse(doubt, String.valueOf(e.getMessage()));
            }
        }
        return new Routing(
                route,
                doubt,
                doubt == null && footprint.unreadable().isEmpty(),
                inputs(statement, footprint, route),
                route == Route.EACH_SHARD ? draws(footprint) : Set.of(),
                effects(statement, footprint));
    }

    private Set<Effect> effects(Statement statement, Footprint footprint) {
        if (!footprint.unreadable().isEmpty()) {
            return EnumSet.allOf(Effect.class);
        }
        Set<Effect> effects = EnumSet.noneOf(Effect.class);
        if (footprint.calls().contains("setval")) {
            effects.add(Effect.SETS_SEQUENCE);
        }
        if (!effects.isEmpty()
                || footprint.has(Mentions.Trait.CHANGES_SCHEMA)
                || !statement.startsWithAny("insert", "update", "delete", "merge", "copy")) {
            effects.add(Effect.CHANGES_SCHEMA);
        }
        if (footprint.ofTables().anyMatch(use -> use.target().role() == Footprint.Role.OTHER && use.changesRows())) {
            effects.add(Effect.CHANGES_UNSERVED_TABLE);
        }
        // Only a trigger that is vouched for can insert where the statement does not.
        if (hasVouchedCode
                || !statement.startsWithAny("update", "delete", "alter")
                || footprint.uses().stream()
                        .anyMatch(use -> use.verb() == Mentions.Verb.INSERT || use.verb() == Mentions.Verb.DRAW)) {
            effects.add(Effect.DRAWS_IDS);
        }
        return effects;
    }

    /** As dumps and frameworks do after inserting IDs. A counter is always moved past its table's rows, and never back. */
    private boolean onlySetsCounters(Statement statement, Footprint footprint) {
        List<String> counters = catalog.sharded().stream()
                .flatMap(table -> Stream.ofNullable(table.idColumn()).map(table.relation()::column))
                .flatMap(id -> Stream.ofNullable(id.sequence()))
                .toList();
        return statement.head().matches("select (pg_catalog \\. )?setval .*")
                && footprint.unreadable().isEmpty()
                && footprint.ofTables().noneMatch(Footprint.Use::changesRows)
                && footprint.sequences().count() == 1
                && footprint.sequences().allMatch(sequence -> counters.contains(sequence.sql()));
    }

    /** False if the names that seemed to be of sharded tables turn out not to be read. */
    private boolean prove(Statement statement, Footprint footprint, List<Footprint.Use> split) {
        footprint
                .ofTables()
                .filter(use -> use.changesRows() && use.target().role() == Footprint.Role.REFERENCE)
                .findFirst()
                .ifPresent(use -> {
                    throw new NotLocalException("works on sharded rows and writes to the reference table "
                            + use.target().name());
                });
        footprint
                .sequences()
                .filter(sequence -> rules.sequences().ofReferenceTables().contains(sequence.sql()))
                .findFirst()
                .ifPresent(sequence -> {
                    throw new NotLocalException(
                            "draws from " + sequence.name() + ", which is a reference table's sequence");
                });
        if (footprint.has(Mentions.Trait.DRAWS_UNKNOWN)) {
            throw new NotLocalException("draws from a sequence whose name it computes");
        }
        boolean direct = false;
        for (Footprint.Use use : split) {
            if (use.verb() == Mentions.Verb.INSERT) {
                refuseUpsert(footprint, use.target());
            } else if (use.via().function() == null) {
                direct = true;
            } else if (!use.via().vouched()) {
                throw new NotLocalException(through(use.via()) + "works on "
                        + use.target().name() + ", of which it would see one shard's rows");
            }
        }
        if (direct && !Collections.disjoint(footprint.calls(), Set.of("setval", "set_config"))) {
            throw new NotLocalException(
                    "sets a sequence or a setting from sharded rows, which only their own shard would learn of");
        }
        return !direct
                || trees.prove(statement)
                || split.stream().anyMatch(use -> use.via().vouched());
    }

    private Route ownRowsRoute(Footprint footprint, List<Footprint.Use> split) {
        if (split.stream().noneMatch(Footprint.Use::changesRows)) {
            return Route.EVERYWHERE;
        } else if (footprint.has(Mentions.Trait.CHANGES_SCHEMA)
                || footprint.ofTables().anyMatch(use -> use.changesRows() && !split.contains(use))) {
            throw new NotLocalException(
                    "inserts rows of its own, which belong on one shard, and also does what every shard needs");
        }
        return Route.ONE_SHARD;
    }

    private void refuseUpsert(Footprint footprint, Footprint.Target target) {
        Table table = catalog.tables().get(target.name());
        if (footprint.has(Mentions.Trait.UPSERTS)
                && (table == null
                        || table.relation().uniqueKeys().stream()
                                .anyMatch(key -> Collections.disjoint(key.columns(), table.seedColumns())
                                        && !table.seedColumns().isEmpty()))) {
            throw new NotLocalException(
                    "has ON CONFLICT on " + target.name() + ", where the row in conflict may be on another shard");
        }
    }

    private Optional<String> firedHazard(Footprint footprint) {
        Set<String> written = footprint
                .ofTables()
                .filter(Footprint.Use::changesRows)
                .map(use -> use.target().name())
                .collect(toSet());
        return rules.violations().stream()
                .filter(violation -> written.contains(violation.table()))
                .map(violation ->
                        "writes to " + violation.table() + ", where " + violation.reason() + ". " + violation.remedy())
                .findFirst();
    }

    private Set<String> inputs(Statement statement, Footprint footprint, Route route) {
        if (!footprint.unreadable().isEmpty()) {
            return catalog.reference().stream().map(Table::name).collect(toSet());
        }
        Set<String> used = footprint
                .ofTables()
                .filter(use -> use.target().role() == Footprint.Role.REFERENCE)
                .map(use -> use.target().name())
                .collect(Collectors.toCollection(HashSet::new));
        boolean cascades = footprint
                .ofTables()
                .anyMatch(use -> use.verb() == Mentions.Verb.WRITE
                        && cascading.contains(use.target().name()));
        if (cascades) {
            used.addAll(cascading);
        }
        // What only changes reference tables needs no replay to be exact: their rows are copied afterwards.
        boolean reachesFurther = cascades
                || route != Route.EVERYWHERE
                || footprint.has(Mentions.Trait.CHANGES_SCHEMA)
                || statement.startsWithAny("select", "with")
                || footprint
                        .ofTables()
                        .anyMatch(use -> use.changesRows() && use.target().role() == Footprint.Role.OTHER);
        return reachesFurther ? used : Set.of();
    }

    private static Set<String> draws(Footprint footprint) {
        return footprint.uses().stream()
                .filter(use -> use.verb() == Mentions.Verb.INSERT || use.verb() == Mentions.Verb.DRAW)
                .map(Footprint.Use::target)
                .filter(target -> target.role() == Footprint.Role.OTHER)
                .map(Footprint.Target::sql)
                .collect(toSet());
    }

    /** It is not served, and holds each shard's part like any view. */
    private static boolean isMaterializedView(Statement statement) {
        return statement.startsWithAny("create materialized view", "refresh");
    }

    private static String through(Footprint.Via via) {
        return via.function() == null ? "" : "calls the function " + via.function() + ", which ";
    }

    private static String code(Statement statement) {
        return statement.startsWith("do") ? Block.body(statement) : statement.sql();
    }
}
