package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Session;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Relation;
import io.fanfold.schema.Table;
import io.fanfold.script.History;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The reference rows that a script's statements read. They change afterwards, and a replay needs them as they were. */
final class ScriptInputs {
    private ScriptInputs() {}

    /** For the script that the reference database's history will get next. */
    static void record(Session reference, int statement, Table table) {
        reference.execute("""
                INSERT INTO _fanfold.script_inputs
                SELECT (SELECT coalesce(max(installed_rank), 0) + 1 FROM public.fanfold_schema_history), %d, %s, content
                FROM (%s UNION ALL SELECT NULL) rows (content)
                """.formatted(statement, literal(table.name()), TableCopy.rowsAsText(table)));
    }

    /** The tables that each statement read, by its number. */
    static Map<Integer, List<String>> of(Session source, History.Entry entry) {
        return source
                .list(
                        "SELECT statement, relation FROM _fanfold.script_inputs WHERE script_rank = ? AND content IS NULL",
                        row -> Map.entry(row.getInt(1), row.getString(2)),
                        entry.rank())
                .stream()
                .collect(Collectors.groupingBy(
                        Map.Entry::getKey, Collectors.mapping(Map.Entry::getValue, Collectors.toList())));
    }

    /** Call within a transaction on {@code target}. */
    static void load(Session source, History.Entry entry, int statement, Session target, Relation relation) {
        String rows =
                "SELECT content FROM _fanfold.script_inputs WHERE (script_rank, statement, relation) = (%d, %d, %s) AND content IS NOT NULL"
                        .formatted(entry.rank(), statement, literal(relation.name()));
        source.rehearse(() -> TableCopy.load(source, rows, target, new Table(relation, false, null, null, List.of())));
    }
}
