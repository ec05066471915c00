package io.fanfold.lifecycle;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.replication.Subscription;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SystemSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** Finds the settings and privileges that would keep a database from doing its part. */
final class ServerChecks {
    private static final int OLDEST_VERSION = 15;
    private static final String LOCALE = """
            SELECT format('encoding %s, locale provider %s, collation %s, ctype %s, ICU or built-in locale %s',
                pg_encoding_to_char(encoding), d ->> 'datlocprovider', datcollate, datctype,
                coalesce(d ->> 'daticulocale', d ->> 'datlocale', 'none') || coalesce(' ' || (d ->> 'daticurules'), ''))
            FROM pg_database p, to_jsonb(p) d WHERE datname = current_database()
            """;
    /** The library versions behind the database's own collation, and behind any other that a column has. */
    private static final String COLLATION_VERSIONS = """
            SELECT 'default=' || coalesce(pg_database_collation_actual_version(oid), '') FROM pg_database WHERE datname = current_database()
            UNION
            SELECT collname || '=' || coalesce(pg_collation_actual_version(c.oid), '') FROM pg_collation c
            WHERE collname <> 'default' AND c.oid IN (SELECT attcollation FROM pg_attribute JOIN _fanfold.tables ON relation = attrelid)
            """;

    private final List<String> faults = new ArrayList<>();

    /** What the reference database needs, to publish to one more shard. */
    ServerChecks source(Database database, Session reference) {
        common(reference);
        require(reference, "current_setting('wal_level') = 'logical'", "wal_level must be logical");
        require(
                reference,
                "(SELECT count(*) FROM pg_replication_slots) < current_setting('max_replication_slots')::int",
                "max_replication_slots has no slot free");
        require(
                reference,
                "(SELECT count(*) FROM pg_stat_replication) + 1 < current_setting('max_wal_senders')::int",
                "max_wal_senders needs two senders free");
        // Hosted servers grant these rights in ways of their own, so each is tried.
        try {
            Subscription.connectAsSender(database).close();
        } catch (FanfoldException e) {
            faults.add("on " + reference.label()
                    + ", the role cannot open a replication connection, for which it needs the REPLICATION attribute or"
                    + " its host's equivalent (" + Objects.requireNonNullElse(e.details(), e.getMessage()) + ")");
        }
        return this;
    }

    ServerChecks shard(Session shard, Session reference) {
        if (!common(shard)) {
            return this;
        }
        String subscriptions = "(SELECT count(*) FROM pg_subscription)";
        require(
                shard,
                subscriptions + " < current_setting('max_logical_replication_workers')::int",
                "max_logical_replication_workers has no worker free");
        require(
                shard,
                subscriptions + " + 1 < current_setting('max_worker_processes')::int",
                "max_worker_processes has no worker free");
        String origins = shard.test("SELECT current_setting('max_active_replication_origins', true) IS NULL")
                ? "max_replication_slots"
                : "max_active_replication_origins";
        require(
                shard,
                subscriptions + " < current_setting('" + origins + "')::int",
                origins + " has no room for a subscription");
        requireRight(
                shard,
                "CREATE SUBSCRIPTION fanfold_trial CONNECTION 'password=none' PUBLICATION none WITH (connect = false, slot_name = NONE)",
                "the role must be a superuser or, from PostgreSQL 16 on, a member of pg_create_subscription");
        return sameLocale(shard, reference);
    }

    /** What a database needs that takes a shard's place with its data. */
    ServerChecks successor(Session shard, Session reference) {
        return common(shard) ? sameLocale(shard, reference) : this;
    }

    private ServerChecks sameLocale(Session shard, Session reference) {
        String locale = shard.text(LOCALE);
        String wanted = reference.text(LOCALE);
        if (!locale.equals(wanted)) {
            faults.add(shard.label() + " has " + locale + "; it must match the reference database's " + wanted);
        }
        return this;
    }

    /** Rows would merge in the wrong order if two servers' libraries sorted differently. Needs the migrated schema. */
    ServerChecks collations(Session shard, List<String> wanted) {
        Set<String> differing = new TreeSet<>(collationVersions(shard));
        differing.removeAll(wanted);
        if (!differing.isEmpty()) {
            faults.add(shard.label() + " has the collation versions " + differing + ", and the reference database "
                    + wanted);
        }
        return this;
    }

    static List<String> collationVersions(Session session) {
        return session.texts(COLLATION_VERSIONS);
    }

    ServerChecks unused(Session session) {
        if (session.number("SELECT current_setting('server_version_num')::int / 10000") < OLDEST_VERSION) {
            return this;
        }
        Set<String> tables = Relation.readAll(session).keySet();
        if (SystemSchema.identity(session).isPresent()) {
            faults.add(session.label() + " is already in use by a Fanfold cluster; give it an empty database");
        } else if (!tables.isEmpty()) {
            faults.add(session.label() + " is already in use: it has the tables " + String.join(", ", tables)
                    + "; give it an empty database, or see fanfold adopt");
        }
        return this;
    }

    List<String> faults() {
        return faults;
    }

    void pass(String failure) {
        if (!faults.isEmpty()) {
            throw ErrorCode.MISCONFIGURED
                    .error(failure + ": " + faults.get(0))
                    .withDetails(faults.size() == 1 ? null : String.join("\n", faults.subList(1, faults.size())));
        }
    }

    private boolean common(Session session) {
        if (!require(
                session,
                "current_setting('server_version_num')::int / 10000 >= " + OLDEST_VERSION,
                "the PostgreSQL version must be " + OLDEST_VERSION + " or later")) {
            return false;
        }
        require(session, "NOT pg_is_in_recovery()", "the server must not be a standby");
        require(session, "current_setting('server_encoding') = 'UTF8'", "the encoding must be UTF8");
        require(
                session,
                "current_setting('max_prepared_transactions')::int > 0",
                "max_prepared_transactions must be above 0");
        require(session, "current_setting('track_counts')::boolean", "track_counts must be on");
        require(session, "has_database_privilege(current_database(), 'CREATE')", "the role must own the database");
        require(
                session,
                "NOT current_setting('transaction_read_only')::boolean OR pg_is_in_recovery()",
                "default_transaction_read_only must be off");
        requireRight(
                session,
                "SET LOCAL session_replication_role = replica",
                "the role needs GRANT SET ON PARAMETER session_replication_role");
        return true;
    }

    private void requireRight(Session session, String statement, String fault) {
        if (session.test("SELECT current_setting('is_superuser')::boolean")) {
            return;
        }
        session.rehearse(() -> session.attempt(() -> session.execute(statement))
                .filter(failure -> failure.code().equals("42501"))
                .ifPresent(failure -> faults.add("on " + session.label() + ", " + fault)));
    }

    private boolean require(Session session, String condition, String fault) {
        boolean met = session.test("SELECT " + condition);
        if (!met) {
            faults.add("on " + session.label() + ", " + fault);
        }
        return met;
    }
}
