package io.fanfold.replication;

import static io.fanfold.database.Quote.literal;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Heartbeat;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.SystemSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.jdbc.PreferQueryMode;

/**
 * One shard's subscription to the reference tables.
 *
 * <p>{@link #rebuild} is the one way to get it running, for a new shard, a new table, a lost slot and a repair alike.
 * It opens a new slot, makes the copies equal to the slot's own snapshot, and subscribes from there in the same
 * transaction. So a subscription that exists has all its rows, and no writer at the source ever waits.
 *
 * @param sourceUrl the reference database as the shard reaches it
 */
public record Subscription(Database reference, Database shard, SystemSchema.Identity identity, DatabaseUrl sourceUrl) {
    private static final String NAME = "fanfold";
    private static final String OWN = "FROM pg_subscription s WHERE subname = '" + NAME
            + "' AND subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())";

    public String slotName() {
        return Slot.nameFor(identity);
    }

    /**
     * Whether the shard subscribes to exactly its reference tables, and has run without a break since they were
     * copied. A server that has restarted may be a restored or promoted one, which has lost changes that it confirmed.
     */
    public static boolean isSound(Session shard) {
        return shard.test("""
                SELECT (SELECT copied_in FROM _fanfold.node) = _fanfold.incarnation('_fanfold.node')
                   AND ARRAY(SELECT srrelid FROM pg_subscription_rel WHERE srsubid = s.oid ORDER BY 1)
                     = ARRAY(SELECT relation::oid FROM (%s) published ORDER BY 1)
""".formatted(Publication.TABLES) + OWN);
    }

    /** How often applying a change has failed since the subscription was made. */
    public static long applyErrors(Session shard) {
        return shard.number(
                "SELECT coalesce(sum(apply_error_count), 0) FROM pg_stat_subscription_stats WHERE subid = (SELECT s.oid "
                        + OWN + ")");
    }

    /** A session of the replication protocol, in which plain SQL runs too. */
    public static Session connectAsSender(Database reference) {
        PGSimpleDataSource replication = reference.dataSource();
        replication.setReplication("database");
        replication.setPreferQueryMode(PreferQueryMode.SIMPLE);
        return reference.connect(replication);
    }

    /** Returns how the copies differed. */
    public List<TableCopy.Difference> rebuild() {
        drop();
        List<TableCopy.Difference> differences = new ArrayList<>();
        String slot = Slot.withNewSuffix(slotName());
        try (Session source = Heartbeat.start(connectAsSender(reference));
                Session copy = identity.connect(shard)) {
            source.execute("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
            source.execute("CREATE_REPLICATION_SLOT " + slot + " LOGICAL pgoutput USE_SNAPSHOT");
            copy.transaction(() -> {
                Catalog catalog = Catalog.read(copy);
                if (Fence.read(copy).revision() != Fence.read(source).revision()) {
                    throw ErrorCode.CONFLICT
                            .error("The schema on " + copy.label() + " is not the reference database's")
                            .withHint("Run fanfold migrate.");
                }
                source.execute("SELECT _fanfold.check_source()");
                ApplyWorker.prepareSchema(copy, catalog.reference());
                ApplyWorker.prepareSettings(copy);
                differences.addAll(TableCopy.repair(source, copy, catalog));
                ReferenceLog.read(source).replace(copy);
                copy.execute("UPDATE _fanfold.node SET copied_in = _fanfold.incarnation('_fanfold.node')");
                withConnectionString(
                        copy,
                        "CREATE SUBSCRIPTION " + NAME + " CONNECTION %L PUBLICATION " + Publication.NAME
                                + " WITH (create_slot = false, copy_data = false, synchronous_commit = local, slot_name = "
                                + slot + ")");
            });
        }
        return differences;
    }

    /** Drops the subscription and its slot, whichever exist. */
    public void drop() {
        try (Session copy = identity.connect(shard)) {
            if (copy.test("SELECT true " + OWN)) {
                copy.execute("ALTER SUBSCRIPTION " + NAME + " DISABLE");
                copy.execute("ALTER SUBSCRIPTION " + NAME + " SET (slot_name = NONE)");
                copy.execute("DROP SUBSCRIPTION " + NAME);
            }
        }
        try (Session source = reference.connect()) {
            Slot.drop(source, slotName());
        }
    }

    /** The password travels as a bound value, and errors lose their context, so no server log shows it. */
    private void withConnectionString(Session copy, String statement) {
        Map<String, String> settings = new TreeMap<>(sourceUrl.options());
        settings.put("host", sourceUrl.host().replaceAll("[\\[\\]]", ""));
        settings.put("port", Integer.toString(sourceUrl.port()));
        settings.put("user", sourceUrl.user());
        settings.put("dbname", sourceUrl.database());
        settings.put("connect_timeout", "10");
        reference
                .passwords()
                .of(sourceUrl)
                .or(() -> reference.passwords().of(reference.url()))
                .ifPresent(password -> settings.put("password", password));
        copy.update(
                "SELECT set_config('fanfold.source', ?, true) IS NULL",
                settings.entrySet().stream()
                        .map(setting ->
                                setting.getKey() + "='" + setting.getValue().replaceAll("['\\\\]", "\\\\$0") + "'")
                        .collect(joining(" ")));
        copy.execute("""
                DO $$ BEGIN
                    EXECUTE format(%s, current_setting('fanfold.source'));
                EXCEPTION WHEN OTHERS THEN
                    RAISE USING ERRCODE = 'FF003', MESSAGE = %s || SQLERRM,
                        HINT = 'Set the shard''s reference_url to the reference database as the shard reaches it.';
                END $$
                """.formatted(literal(statement), literal("Subscribing " + shard.label() + " failed: ")));
    }
}
