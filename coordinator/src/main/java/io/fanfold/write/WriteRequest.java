package io.fanfold.write;

import io.fanfold.query.plan.Plan;
import io.fanfold.query.syntax.Query;
import io.fanfold.schema.Table;
import java.util.List;
import java.util.Optional;

/**
 * What a client asks to be written.
 *
 * @param body empty for a delete
 * @param columns the keys to take from the body, if not all
 * @param conflictColumns what an upsert matches rows by, if not the primary key
 * @param missingIsDefault whether a key that an object lacks means the column's default, rather than null
 * @param returning the form in which to return the rows, if at all
 */
public record WriteRequest(
        Verb verb,
        String table,
        Query query,
        Body body,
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

    BodyRows rows(Table target) {
        return verb == Verb.DELETE ? BodyRows.none(target) : body.read(target, this);
    }
}
