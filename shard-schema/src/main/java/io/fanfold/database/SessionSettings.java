package io.fanfold.database;

import static io.fanfold.database.Quote.literal;

import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * What each of Fanfold's sessions sets first, so that no server's own configuration changes an answer, loses a commit
 * or breaks long work off.
 *
 * @param shared the settings that are the user's to choose, as the reference database has them
 */
public record SessionSettings(SortedMap<String, String> shared) {
    public static final SessionSettings DEFAULT = new SessionSettings(new TreeMap<>(Map.of("DateStyle", "ISO, MDY")));

    private static final String PINNED = """
            SET TimeZone = 'UTC'; SET IntervalStyle = postgres; SET bytea_output = hex; SET extra_float_digits = 3;
            SET standard_conforming_strings = on; SET array_nulls = on; SET transform_null_equals = off;
            SET quote_all_identifiers = off; SET xmloption = content; SET xmlbinary = base64; SET row_security = on;
            SET gin_fuzzy_search_limit = 0; SET default_transaction_isolation = 'read committed';
            SET statement_timeout = 0; SET lock_timeout = 0; SET idle_session_timeout = 0;
            SET idle_in_transaction_session_timeout = 0; SET jit = off;
            SELECT set_config(name, wanted, false) FROM (VALUES
                ('synchronous_commit', 'off', 'on'), ('session_replication_role', 'replica', 'origin')) s (name, harmful, wanted)
            WHERE current_setting(name) = harmful;
            SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) <> '0'""";

    /** What was set for the database or the role, the most specific last. Names with a dot are extensions' or the user's. */
    private static final String STORED = """
            SELECT split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1)
            FROM pg_db_role_setting, unnest(setconfig) setting
            WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
              AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
              AND (setting ILIKE 'DateStyle=%' OR split_part(setting, '=', 1) LIKE '%.%' AND NOT EXISTS (
                  SELECT FROM pg_settings WHERE name = split_part(setting, '=', 1) AND context <> 'user'))
            ORDER BY setrole, setdatabase""";

    /** The settings that a plain session of this role gets on this database. */
    public static SessionSettings of(Session session) {
        SortedMap<String, String> shared = new TreeMap<>();
        Session.RowReader<Map.Entry<String, String>> pair = row -> Map.entry(row.getString(1), row.getString(2));
        session.list("""
                        SELECT name, reset_val FROM pg_settings WHERE name IN ('DateStyle', 'default_text_search_config',
                            'lc_monetary', 'lc_numeric', 'lc_time', 'search_path', 'timezone_abbreviations')""", pair).forEach(setting -> shared.put(setting.getKey(), setting.getValue()));
        // The driver asks for DateStyle ISO when it connects, which hides the database's order of day and month.
        session.list(STORED, pair).forEach(setting -> shared.put(setting.getKey(), setting.getValue()));
        shared.put(
                "DateStyle",
                session.text(
                        "SELECT set_config('DateStyle', 'ISO', true) WHERE set_config('DateStyle', ?, true) <> ''",
                        shared.get("DateStyle")));
        return new SessionSettings(shared);
    }

    public String sql() {
        StringBuilder sql = new StringBuilder(PINNED);
        shared.forEach(
                (name, value) -> sql.append("; SELECT set_config(" + literal(name) + ", " + literal(value) + ", false)")
                        // A shard that is joining has yet to run the script that makes the user's own configuration.
                        .append(
                                name.equals("default_text_search_config")
                                        ? " FROM pg_ts_config WHERE cfgname = ANY (parse_ident(" + literal(value) + "))"
                                        : ""));
        return sql.toString();
    }
}
