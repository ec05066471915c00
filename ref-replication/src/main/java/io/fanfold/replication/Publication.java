package io.fanfold.replication;

import io.fanfold.database.Session;
import java.util.List;

/** The reference database's publication, which holds exactly the reference tables and their {@link ReferenceLog}. */
public final class Publication {
    static final String NAME = "fanfold";

    /** What is published, and so what a shard must subscribe to. */
    static final String TABLES =
            "SELECT relation FROM _fanfold.tables JOIN pg_class ON oid = relation WHERE NOT sharded"
                    + " UNION SELECT '_fanfold.reference_log'::regclass";

    private Publication() {}

    /** Publishes the tables that {@code _fanfold.tables} records as reference tables. */
    public static void publish(Session reference) {
        if (!reference.test("SELECT true FROM pg_publication WHERE pubname = ?", NAME)) {
            reference.execute("CREATE PUBLICATION " + NAME + " WITH (publish_via_partition_root = true)");
        }
        reference.execute("ALTER PUBLICATION " + NAME + " SET TABLE " + String.join(", ", reference.texts(TABLES)));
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
                WHERE pubname = ? ORDER BY prrelid = '_fanfold.reference_log'::regclass, prrelid
                """, NAME);
        if (!tables.isEmpty()) {
            reference.execute("LOCK " + String.join(", ", tables) + " IN SHARE ROW EXCLUSIVE MODE");
        }
        return tables;
    }
}
