package io.fanfold.replication;

import io.fanfold.database.Session;
import java.util.List;

/** The reference database's publication, which holds exactly the reference tables. */
public final class Publication {
    static final String NAME = "fanfold";

    private Publication() {}

    /** Publishes the tables that {@code _fanfold.tables} records as reference tables. */
    public static void publish(Session reference) {
        if (!reference.test("SELECT true FROM pg_publication WHERE pubname = ?", NAME)) {
            reference.execute("CREATE PUBLICATION " + NAME + " WITH (publish_via_partition_root = true)");
        }
        List<String> tables = reference.texts(
                "SELECT relation::text FROM _fanfold.tables JOIN pg_class ON oid = relation WHERE NOT sharded");
        if (tables.isEmpty()) {
            withdraw(reference);
        } else {
            reference.execute("ALTER PUBLICATION " + NAME + " SET TABLE " + String.join(", ", tables));
        }
    }

    /**
     * Keeps what this transaction does from now on out of the stream, until it calls {@link #publish}. Other writers
     * wait for it to end, so none of their changes goes unpublished.
     */
    public static void withdraw(Session reference) {
        List<String> tables = holdStill(reference);
        if (!tables.isEmpty()) {
            reference.execute("ALTER PUBLICATION " + NAME + " DROP TABLE " + String.join(", ", tables));
        }
    }

    /** Blocks others' writes to the published tables until this transaction ends, and returns their names. */
    public static List<String> holdStill(Session reference) {
        List<String> tables = reference.texts("""
                SELECT prrelid::regclass::text FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                WHERE pubname = ? ORDER BY prrelid
                """, NAME);
        if (!tables.isEmpty()) {
            reference.execute("LOCK " + String.join(", ", tables) + " IN SHARE ROW EXCLUSIVE MODE");
        }
        return tables;
    }

    /** Statements that set the reference tables' sequences to where they stand here. Replication does not carry them. */
    public static List<String> sequencePositions(Session session) {
        return session.texts("""
                SELECT format('SELECT setval(%L, %L)', seqrelid::regclass, pg_sequence_last_value(seqrelid)) FROM pg_sequence
                WHERE seqrelid IN (
                    SELECT objid FROM pg_depend JOIN _fanfold.tables ON relation = refobjid AND NOT sharded
                    UNION
                    SELECT refobjid FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
                    JOIN _fanfold.tables ON relation = adrelid AND NOT sharded)
                """);
    }
}
