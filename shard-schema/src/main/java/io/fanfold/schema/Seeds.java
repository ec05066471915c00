package io.fanfold.schema;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Gives each sharded table on one shard a counter in the shard's range, and a constraint that keeps other IDs out. */
public final class Seeds {
    /** How many IDs a session takes from a counter at once. */
    public static final int BLOCK = 1000;

    private Seeds() {}

    /** Where each table's counter stands, for {@link #install} to keep a script from setting it back. */
    public record Positions(Map<Long, Long> byTable) {
        public static final Positions NONE = new Positions(Map.of());

        public static Positions read(Session shard) {
            return new Positions(shard.list("""
                    SELECT relation::oid, coalesce(pg_sequence_last_value(counter), 0) FROM _fanfold.seeds JOIN pg_sequence ON seqrelid = counter
                    """, row -> Map.entry(row.getLong(1), row.getLong(2))).stream()
                    .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
        }
    }

    /** Idempotent. Leaves each counter past its table's rows and past where it stood. Call within a transaction. */
    public static void install(Session shard, Catalog catalog, int seed, Positions before) {
        install(shard, catalog, seed, before, id -> true);
        shard.update(
                "DELETE FROM _fanfold.seeds WHERE relation <> ALL (?::regclass[])", Quote.array(catalog.shardedSql()));
    }

    /** As {@link #install}, amid a script, and so only for the tables that it can draw IDs for. */
    public static void installCounters(Session shard, Catalog catalog, int seed, Positions before) {
        install(shard, catalog, seed, before, id -> id.sequence() != null);
    }

    public static boolean areIntact(Session shard, Catalog catalog, int seed) {
        return catalog.sharded().stream().allMatch(table -> table.idColumn() == null || isIntact(shard, table, seed));
    }

    private static void install(Session shard, Catalog catalog, int seed, Positions before, Predicate<Column> wanted) {
        for (Table table : catalog.sharded()) {
            Column id = table.idColumn() == null ? null : table.relation().column(table.idColumn());
            if (id != null && wanted.test(id)) {
                if (!isIntact(shard, table, seed)) {
                    RowSecurity.lifted(shard, catalog.shardedSql(), () -> install(shard, catalog, table, id, seed));
                }
                advance(shard, table, id, before);
            }
        }
    }

    private static boolean isIntact(Session shard, Table table, int seed) {
        return shard.test("""
                SELECT true FROM _fanfold.seeds JOIN pg_sequence ON seqrelid = counter JOIN pg_class c ON c.oid = counter
                JOIN pg_constraint ON conrelid = relation AND conname = 'fanfold_seed'
                JOIN pg_attribute ON attrelid = relation AND attname = ? LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                WHERE relation = ?::regclass AND counter = pg_get_serial_sequence(relation::text, attname)::regclass
                  AND (seqcache, seqincrement, seqmax, seqcycle, relpersistence) = (?, 1, ?, false, 'p')
                  AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', counter))
                """, table.idColumn(), table.sql(), BLOCK, Ids.last(seed));
    }

    private static void advance(Session shard, Table table, Column id, Positions before) {
        String counter = shard.text("SELECT counter FROM _fanfold.seeds WHERE relation = ?::regclass", table.sql());
        long floor = before.byTable().getOrDefault(shard.number("SELECT ?::regclass::oid", table.sql()), 0L);
        String behind =
                "FROM (SELECT greatest(max(%s), %d) FROM %s) wanted (position), %s WHERE position > last_value - (NOT is_called)::integer"
                        .formatted(identifier(id.name()), floor, table.sql(), counter);
        RowSecurity.lifted(shard, List.of(table.sql()), () -> {
            if (shard.test("SELECT true " + behind)) {
                Sequence.lock(shard, List.of(counter));
                shard.execute("SELECT setval(" + literal(counter) + ", position) " + behind);
            }
        });
        // Whoever may insert must be able to draw an ID.
        shard.texts("""
                SELECT DISTINCT format('GRANT USAGE ON SEQUENCE %s TO %s', counter, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
                FROM _fanfold.seeds JOIN pg_class t ON t.oid = relation JOIN pg_class s ON s.oid = counter AND s.relname ~ '_fanfold_\\d+$'
                JOIN pg_attribute ON attrelid = relation, aclexplode(t.relacl || attacl) granted
                WHERE relation = ?::regclass AND privilege_type = 'INSERT'
                  AND grantee NOT IN (SELECT (aclexplode(s.relacl)).grantee)
                """, table.sql()).forEach(shard::execute);
    }

    private static void install(Session shard, Catalog catalog, Table table, Column id, int seed) {
        String column = identifier(id.name());
        shard.execute("ALTER TABLE " + table.sql() + " DROP CONSTRAINT IF EXISTS fanfold_seed");
        if (seed > 0
                && shard.test("SELECT min(%1$s) >= 0 AND max(%1$s) < %2$d FROM %3$s"
                        .formatted(column, Ids.PER_SEED, table.sql()))) {
            moveToSeed(shard, catalog, table, id, seed);
        }
        long lowest = seed == 0 ? Long.MIN_VALUE + 1 : seed * Ids.PER_SEED;
        if (shard.test(
                "SELECT min(%1$s) < ? OR max(%1$s) >= ? FROM %2$s".formatted(column, table.sql()),
                lowest,
                Ids.last(seed))) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error("On " + shard.label() + ", " + table.name() + " has IDs outside the range of seed " + seed)
                    .withHint("The range ends at " + Ids.last(seed) + ". Renumber those rows.");
        }
        String counter = ownSequence(shard, table, id);
        long next = Math.max(
                Ids.first(seed),
                1
                        + shard.number(
                                "SELECT greatest(max(%s), pg_sequence_last_value(?::regclass)) FROM %s"
                                        .formatted(column, table.sql()),
                                Objects.requireNonNullElse(id.sequence(), counter)));
        // The rows were checked just above, through the key's index and under this lock, so no scan is needed.
        shard.execute(
                """
                ALTER SEQUENCE %1$s SET LOGGED;
                ALTER SEQUENCE %1$s AS bigint INCREMENT 1 MINVALUE %2$d MAXVALUE %3$d START %2$d RESTART %4$d CACHE %5$d NO CYCLE;
                ALTER TABLE %6$s ADD CONSTRAINT fanfold_seed CHECK (%7$s BETWEEN %8$d AND %3$d) NOT VALID
                """.formatted(counter, Ids.first(seed), Ids.last(seed), next, BLOCK, table.sql(), column, lowest));
        // It may replace a table whose IDs have been handed out. With a ceiling, it gives none before it has been
        // armed.
        shard.update("""
                INSERT INTO _fanfold.seeds (relation, seed, counter, ceiling) VALUES (?, ?, ?, (SELECT coalesce(max(ceiling), 0) FROM _fanfold.seeds))
                ON CONFLICT (relation, seed) DO UPDATE SET counter = excluded.counter, incarnation = NULL
                """, table.sql(), seed, counter);
    }

    /** The column's own sequence. One that is merely its default may serve other tables too, and is left alone. */
    private static String ownSequence(Session shard, Table table, Column id) {
        List<String> owned = shard.texts(
                "SELECT name FROM pg_get_serial_sequence(?, ?) name WHERE name IS NOT NULL", table.sql(), id.name());
        String counter = owned.isEmpty() ? shard.text("""
                SELECT format('%s.%I', relnamespace::regnamespace, left(relname, 30) || '_fanfold_' || oid)
                FROM pg_class WHERE oid = ?::regclass
                """, table.sql()) : owned.get(0);
        if (owned.isEmpty()) {
            shard.execute(
                    "CREATE SEQUENCE %1$s; ALTER SEQUENCE %1$s OWNER TO %2$s; ALTER SEQUENCE %1$s OWNED BY %3$s.%4$s"
                            .formatted(
                                    counter,
                                    shard.text(
                                            "SELECT relowner::regrole FROM pg_class WHERE oid = ?::regclass",
                                            table.sql()),
                                    table.sql(),
                                    identifier(id.name())));
        }
        if (shard.test(
                "SELECT attidentity = '' FROM pg_attribute WHERE attrelid = ?::regclass AND attname = ?",
                table.sql(),
                id.name())) {
            shard.execute("ALTER TABLE %s ALTER %s SET DEFAULT nextval(%s)"
                    .formatted(table.sql(), identifier(id.name()), literal(counter)));
        }
        return counter;
    }

    /** A migration that filled a new table numbered its rows from 1 on every shard. */
    private static void moveToSeed(Session shard, Catalog catalog, Table table, Column id, int seed) {
        String alter = "ALTER TABLE " + table.sql() + " ALTER " + identifier(id.name()) + " SET GENERATED ";
        if (id.alwaysIdentity()) {
            shard.execute(alter + "BY DEFAULT");
        }
        shard.execute("SET LOCAL session_replication_role = replica");
        shift(shard, catalog, table, id.name(), seed);
        shard.execute("SET LOCAL session_replication_role = origin");
        if (id.alwaysIdentity()) {
            shard.execute(alter + "ALWAYS");
        }
    }

    private static void shift(Session shard, Catalog catalog, Table table, String column, int seed) {
        if (shard.update("UPDATE %1$s SET %2$s = %2$s + %3$d WHERE %2$s < %4$d"
                        .formatted(table.sql(), identifier(column), seed * Ids.PER_SEED, Ids.PER_SEED))
                == 0) {
            return;
        }
        for (Table referrer : catalog.sharded()) {
            for (ForeignKey key : referrer.relation().foreignKeys()) {
                if (key.target().equals(table.name()) && key.targetColumns().contains(column)) {
                    shift(
                            shard,
                            catalog,
                            referrer,
                            key.columns().get(key.targetColumns().indexOf(column)),
                            seed);
                }
            }
        }
    }
}
