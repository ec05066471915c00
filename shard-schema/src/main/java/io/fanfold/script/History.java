package io.fanfold.script;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fanfold.database.Heap;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * The scripts that have run on one database, in their order. The table has Flyway's columns, and beside them what a
 * replay needs.
 *
 * @param baseline the last version that an adopted database had without running it
 */
public record History(List<Entry> entries, Optional<ScriptName> baseline) {
    private static final String TABLE = "public.fanfold_schema_history";

    /**
     * @param time when it ran, for {@link Statement#at}
     * @param routes a {@link Route}'s letter for each statement; null if it ran before routes were recorded
     * @param home the seed of the shard that took its own rows
     */
    public record Entry(
            int rank,
            ScriptName name,
            int checksum,
            String time,
            @Nullable String routes,
            @Nullable Integer home) {
        public Optional<Route> route(int statement) {
            return Optional.ofNullable(routes).map(letters -> Route.of(letters.charAt(statement)));
        }

        /** Its text, from the database that this entry was read on, unless a later version has replaced that. */
        public Optional<Script> script(Session session) {
            Heap.requireRoomFor(
                    session.number("SELECT octet_length(content) FROM " + TABLE + " WHERE installed_rank = ?", rank),
                    "The script " + name.file());
            return session
                    .texts("SELECT content FROM " + TABLE + " WHERE installed_rank = ? AND content IS NOT NULL", rank)
                    .stream()
                    .findFirst()
                    .map(text -> Script.parse(name.file(), text));
        }
    }

    public static History read(Session session) {
        List<Entry> entries = session.list(
                "SELECT installed_rank, script, checksum, routes, home, installed_on FROM " + TABLE
                        + " WHERE success AND type = 'SQL' ORDER BY 1",
                row -> new Entry(
                        row.getInt(1),
                        new ScriptName(row.getString(2)),
                        row.getInt(3),
                        row.getString(6),
                        row.getString(4),
                        row.getObject(5, Integer.class)));
        return new History(
                entries,
                session.texts("SELECT version FROM " + TABLE + " WHERE type = 'BASELINE' AND version <> '0'").stream()
                        .findFirst()
                        .map(version -> new ScriptName("V" + version + "__.sql")));
    }

    /** The time of the session's transaction. */
    public static String now(Session session) {
        return session.text("SELECT now() AT TIME ZONE 'UTC'");
    }

    /** Records a script that runs for the first time. */
    public static void add(Session session, Script script, String time, String routes, @Nullable Integer home) {
        CRC32 checksum = new CRC32();
        checksum.update(withoutLineBreaks(script.text()).getBytes(UTF_8));
        add(
                session,
                new Entry(0, new ScriptName(script.name()), (int) checksum.getValue(), time, routes, home),
                script.text());
    }

    public static void add(Session session, Entry entry, @Nullable String text) {
        session.update(
                "INSERT INTO " + TABLE + """
                         (installed_rank, version, description, type, script, checksum, installed_by, execution_time, success,
                            content, routes, home, installed_on)
                        SELECT coalesce(max(installed_rank), 0) + 1, nullif(?, ''), left(?, 200), 'SQL', ?, ?, session_user, 0, true,
                            ?::text, ?::text, ?::integer, ?::timestamp FROM
                        """ + TABLE,
                entry.name().version(),
                entry.name().description(),
                entry.name().file(),
                entry.checksum(),
                text,
                entry.routes(),
                entry.home(),
                entry.time());
    }

    /** Takes back the newest record, if it is this script's. */
    public static void retract(Session session, Script script) {
        session.update(
                "DELETE FROM " + TABLE + " WHERE script = ? AND installed_rank = (SELECT max(installed_rank) FROM "
                        + TABLE + ")",
                script.name());
    }

    /** Format 1 kept the texts apart from the history, and not on the shards. */
    public static void fillTexts(Session session, Map<String, String> texts) {
        for (String name : session.texts(
                "SELECT script FROM " + TABLE + " WHERE content IS NULL AND type = 'SQL' AND version IS NOT NULL")) {
            session.update(
                    "UPDATE " + TABLE + " SET content = ? WHERE script = ? AND content IS NULL", texts.get(name), name);
        }
    }

    /** The newest version that has run. */
    public String version() {
        return newest().map(ScriptName::version).orElse("none");
    }

    /** Whether this very text is the last of the script that has run on the session's database. */
    public boolean has(Session session, Script script) {
        return last(new ScriptName(script.name()))
                .filter(entry -> isUnchanged(session, entry, script.text()))
                .isPresent();
    }

    /** The scripts that have yet to run, in their order. Fails if one that has run was changed or removed. */
    public List<Script> pending(Session session, Map<String, String> texts) {
        SortedMap<ScriptName, String> files = new TreeMap<>();
        for (String file : texts.keySet()) {
            String twin = files.put(new ScriptName(file), file);
            if (twin != null) {
                throw invalid(twin + " and " + file + " have the same version", "Renumber one of them.");
            }
        }
        for (Entry entry : entries) {
            if (!entry.name().isRepeatable() && !files.containsKey(entry.name())) {
                throw invalid(entry.name().file() + " has run, but is not in the folder", "Put it back.");
            }
        }
        List<Script> pending = new ArrayList<>();
        files.forEach((name, file) -> {
            String text = requireNonNull(texts.get(file));
            Optional<Entry> last = last(name);
            if (last.filter(entry -> isUnchanged(session, entry, text)).isPresent()) {
                return;
            } else if (!name.isRepeatable() && last.isPresent()) {
                throw invalid(
                        file + " has changed since it ran (checksum mismatch)",
                        "Restore it, and put the change into a new script.");
            } else if (newest().filter(newest -> newest.compareTo(name) > 0).isPresent()) {
                throw invalid(file + " has not run, but version " + version() + " has", "Give it a higher version.");
            }
            pending.add(Script.parse(file, text));
        });
        return pending;
    }

    /** The entries of this history that the other one lacks. */
    public List<Entry> missingFrom(History other) {
        return entries.stream().filter(entry -> !other.covers(entry, this)).toList();
    }

    private boolean covers(Entry entry, History source) {
        Optional<Entry> own = last(entry.name());
        if (!entry.name().isRepeatable()) {
            return own.isPresent()
                    || baseline.filter(last -> last.compareTo(entry.name()) >= 0)
                            .isPresent();
        }
        return own.isPresent()
                && source.entries.stream()
                        .anyMatch(later -> later.rank() >= entry.rank()
                                && later.name().compareTo(entry.name()) == 0
                                && later.checksum() == own.get().checksum());
    }

    private Optional<Entry> last(ScriptName name) {
        return entries.stream()
                .filter(entry -> entry.name().compareTo(name) == 0)
                .reduce((earlier, later) -> later);
    }

    private Optional<ScriptName> newest() {
        return entries.stream()
                .map(Entry::name)
                .filter(name -> !name.isRepeatable())
                .max(Comparator.naturalOrder());
    }

    private static boolean isUnchanged(Session session, Entry entry, String text) {
        return session.test(
                "SELECT replace(content, chr(10), '') = ? FROM " + TABLE + " WHERE installed_rank = ?",
                withoutLineBreaks(text),
                entry.rank());
    }

    private static String withoutLineBreaks(String text) {
        return text.replace("\n", "");
    }

    private static FanfoldException invalid(String reason, String remedy) {
        return ErrorCode.MIGRATION_FAILED.error(reason).withHint(remedy);
    }
}
