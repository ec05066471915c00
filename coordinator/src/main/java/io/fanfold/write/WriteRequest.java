package io.fanfold.write;

import static io.fanfold.database.Quote.identifier;
import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.syntax.Query;
import io.fanfold.schema.Column;
import io.fanfold.schema.Relation;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What a client asks to be written.
 *
 * @param body JSON; empty for a delete
 * @param columns the keys to take from the body, if not all
 * @param conflictColumns what an upsert matches rows by, if not the primary key
 * @param missingIsDefault whether a key that an object lacks means the column's default, rather than null
 * @param returning the form in which to return the rows, if at all
 */
public record WriteRequest(
        Verb verb,
        String table,
        Query query,
        String body,
        Optional<List<String>> columns,
        Resolution resolution,
        Optional<List<String>> conflictColumns,
        boolean missingIsDefault,
        long mostAffected,
        Optional<Plan.Format> returning) {
    public enum Verb {
        INSERT,
        UPDATE,
        DELETE
    }

    /** What an insert does with a row that exists. */
    public enum Resolution {
        FAIL,
        MERGE,
        IGNORE
    }

    /** The table's columns that the rows set. */
    List<Column> columnsOf(Relation relation, List<BodyRow> rows) {
        Set<String> names = new LinkedHashSet<>(columns.orElse(List.of()));
        List<String> previous = null;
        for (BodyRow row : columns.isEmpty() ? rows : List.<BodyRow>of()) {
            if (previous != null
                    && !missingIsDefault
                    && !row.keys().equals(previous)
                    && !names.equals(new HashSet<>(row.keys()))) {
                throw ErrorCode.BAD_BODY
                        .error("All object keys must match")
                        .withHint("Send Prefer: missing=default to give the missing ones their defaults.");
            } else if (!row.keys().equals(previous)) {
                names.addAll(row.keys());
            }
            previous = row.keys();
        }
        return names.stream()
                .map(name -> relation.findColumn(name)
                        .orElseThrow(() -> ErrorCode.UNKNOWN_BODY_COLUMN.error(
                                "Table \"" + relation.name() + "\" has no column \"" + name + "\"")))
                .toList();
    }

    /** The column list that lets {@code json_to_record} read the body's objects. */
    static String recordType(List<Column> columns) {
        return columns.stream()
                .map(column -> identifier(column.name()) + " " + column.type().sql())
                .collect(joining(", ", " r (", ")"));
    }
}
