package io.fanfold.locality;

import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Table;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Follows the names in SQL through one database's views and functions, as they are at the moment of its making. */
final class Resolver {
    private static final String RELATIONS = """
            SELECT c.oid, n.nspname, c.relname, c.relkind, pg_table_is_visible(c.oid),
                   CASE WHEN c.relpersistence = 't' THEN format('pg_temp.%I', c.relname) ELSE format('%I.%I', n.nspname, c.relname) END,
                   CASE WHEN rn.nspname = 'public' THEN r.relname::text ELSE rn.nspname || '.' || r.relname END
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid), c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace
            WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND n.nspname NOT IN ('pg_catalog', 'information_schema', '_fanfold')
              AND (c.relpersistence <> 't' OR n.oid = pg_my_temp_schema())
              AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
            """;

    /** An extension's functions know none of the user's tables, unless they are handed a query. */
    private static final String FUNCTIONS = """
            SELECT nspname, CASE WHEN prokind = 'a' THEN (SELECT format('SELECT %s(), %s()', aggtransfn, aggfinalfn) FROM pg_aggregate WHERE aggfnoid = p.oid)
                                 WHEN lanname IN ('sql', 'plpgsql') THEN coalesce(pg_get_function_sqlbody(p.oid), prosrc)
                                 WHEN lanname = 'internal' THEN '' END || concat(E'\\n; SELECT ', pg_get_expr(proargdefaults, 0))
            FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
            WHERE proname = ? AND nspname NOT IN ('pg_catalog', 'information_schema', '_fanfold')
              AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
            """;

    /** The user's operators and casts: a text that any use of one has, and a call of its function. */
    private static final String DISGUISED_CALLS = """
            SELECT sign, format('SELECT %s()', function::regproc) FROM (
                SELECT oprname, oprcode::oid FROM pg_operator WHERE oid >= 16384
                UNION SELECT typname, castfunc FROM pg_cast c JOIN pg_type t ON t.oid = casttarget WHERE c.oid >= 16384) calls (sign, function)
            WHERE function >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = function AND deptype = 'e')
            """;

    private static final Pattern TAKES_QUERY = Pattern.compile(
            "(query|table|cursor|schema|database)_to_xml.*|ts_stat|ts_rewrite|dblink.*|crosstab\\d?|connectby");
    private static final int LONGEST_NAME = 63;

    private record Named(String schema, String name, boolean visible, Footprint.Target target) {}

    private record Routine(String schema, @Nullable String body) {}

    private record Visit(String object, boolean vouched) {}

    private final Session session;
    private final Layout layout;
    private final Map<String, List<Named>> relations;
    private final List<Map.Entry<String, String>> disguisedCalls;
    private final Map<String, List<Routine>> functions = new HashMap<>();

    Resolver(Session session, Catalog catalog, Layout layout) {
        this.session = session;
        this.layout = layout;
        disguisedCalls = session.list(DISGUISED_CALLS, row -> Map.entry(row.getString(1), row.getString(2)));
        relations = session
                .list(RELATIONS, row -> {
                    Table table = catalog.tables().get(row.getString(7));
                    Footprint.Role role = table == null
                            ? Footprint.Role.OTHER
                            : table.sharded() ? Footprint.Role.SHARDED : Footprint.Role.REFERENCE;
                    return new Named(
                            row.getString(2),
                            row.getString(3),
                            row.getBoolean(5),
                            new Footprint.Target(
                                    row.getLong(1),
                                    row.getString(6),
                                    row.getString(7),
                                    role,
                                    row.getString(4).charAt(0)));
                })
                .stream()
                .collect(Collectors.groupingBy(Named::name));
    }

    Footprint footprint(String sql) {
        Footprint footprint = new Footprint(
                new LinkedHashSet<>(), new LinkedHashSet<>(), EnumSet.noneOf(Mentions.Trait.class), new HashSet<>());
        follow(new Mentions(sql), new Footprint.Via(null, false), footprint, new HashSet<>());
        return footprint;
    }

    Optional<Footprint.Target> target(long oid) {
        return relations.values().stream()
                .flatMap(List::stream)
                .map(Named::target)
                .filter(target -> target.oid() == oid)
                .findFirst();
    }

    private void follow(Mentions mentions, Footprint.Via via, Footprint footprint, Set<Visit> visited) {
        footprint.traits().addAll(mentions.traits);
        if (mentions.traits.contains(Mentions.Trait.BUILDS_QUERY)) {
            footprint.unreadable().add(via);
        }
        disguisedCalls.stream()
                .filter(call -> mentions.sql.contains(call.getKey()))
                .flatMap(call -> new Mentions(call.getValue()).all.stream())
                .forEach(mention -> call(mention, via, footprint, visited));
        for (Mentions.Mention mention : mentions.all) {
            if (mention.verb() == Mentions.Verb.CALL) {
                call(mention, via, footprint, visited);
                continue;
            }
            for (Footprint.Target target : targets(mention, via)) {
                if (target.kind() != 'v' && target.kind() != 'f') {
                    footprint.uses().add(new Footprint.Use(mention.verb(), target, via, mention.column()));
                } else if (mention.verb() != Mentions.Verb.READ) {
                    // A view's rules and triggers, or another server, decide what a write to it does.
                    footprint.unreadable().add(via);
                }
                if ((target.kind() == 'v' || target.kind() == 'm')
                        && visited.add(new Visit(target.sql() + via.function(), via.vouched()))) {
                    follow(
                            new Mentions(session.text("SELECT pg_get_viewdef(?::oid)", target.oid())),
                            via,
                            footprint,
                            visited);
                }
            }
        }
    }

    private void call(Mentions.Mention mention, Footprint.Via caller, Footprint footprint, Set<Visit> visited) {
        String name = mention.name();
        footprint.calls().add(name);
        if (TAKES_QUERY.matcher(name).matches()) {
            footprint.unreadable().add(caller);
        }
        for (Routine routine : functions.computeIfAbsent(
                name, key -> session.list(FUNCTIONS, row -> new Routine(row.getString(1), row.getString(2)), key))) {
            Footprint.Via via = new Footprint.Via(name, caller.vouched() || layout.vouchesFor(routine.schema(), name));
            if (!isIn(mention, routine.schema()) || !visited.add(new Visit(name + routine, via.vouched()))) {
                continue;
            }
            if (routine.body() == null) {
                footprint.unreadable().add(via);
            } else {
                follow(new Mentions(routine.body()), via, footprint, visited);
            }
        }
    }

    private List<Footprint.Target> targets(Mentions.Mention mention, Footprint.Via via) {
        List<Footprint.Target> named = candidates(mention, via);
        return mention.verb() != Mentions.Verb.DRAW || mention.column() == null
                ? named
                : named.stream()
                        .flatMap(table -> target(session.number(
                                        "SELECT max(pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass::oid) FROM pg_attribute WHERE attrelid = ?::oid AND attname = ?",
                                        table.oid(),
                                        mention.column()))
                                .stream())
                        .toList();
    }

    /** A function may run with any search path, so in its code a bare name stands for every relation that has it. */
    private List<Footprint.Target> candidates(Mentions.Mention mention, Footprint.Via via) {
        List<Named> named = relations
                .getOrDefault(
                        mention.name().substring(0, Math.min(mention.name().length(), LONGEST_NAME)), List.of())
                .stream()
                .filter(candidate -> isIn(mention, candidate.schema()))
                .toList();
        boolean settled = via.function() == null && named.stream().anyMatch(Named::visible);
        return named.stream()
                .filter(candidate -> !settled || candidate.visible())
                .map(Named::target)
                .toList();
    }

    private static boolean isIn(Mentions.Mention mention, String schema) {
        return mention.schema() == null || mention.schema().equals(schema.replaceFirst("^(pg_temp)_\\d+$", "$1"));
    }
}
