package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.identifier;

import io.fanfold.database.Session;
import io.fanfold.locality.StatementRouter;
import io.fanfold.schema.Ids;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntFunction;

/** Finds out, by looking, how a table that Fanfold does not serve lies on the databases of a migration. */
final class UnservedTables {
    private final MigrationTransaction transaction;
    private final Map<String, StatementRouter.Contents> seen = new HashMap<>();

    UnservedTables(MigrationTransaction transaction) {
        this.transaction = transaction;
    }

    StatementRouter.Contents contents(String table) {
        return seen.computeIfAbsent(table, this::look);
    }

    /** After a statement that may have changed one. */
    void forget() {
        seen.clear();
    }

    private StatementRouter.Contents look(String table) {
        Session reference = transaction.reference().session();
        if (transaction.shards().isEmpty()
                || reference.test("SELECT NOT relispopulated FROM pg_class WHERE oid = ?::regclass", table)) {
            return new StatementRouter.Contents.Equal();
        } else if (transaction.isEqualEverywhere(table)) {
            return new StatementRouter.Contents.Equal();
        } else if (reference.test("SELECT EXISTS (SELECT FROM " + table + ")")) {
            return new StatementRouter.Contents.Mixed();
        }
        Map<String, Boolean> seedColumns = new HashMap<>();
        for (String column : reference.texts(
                "SELECT attname FROM pg_attribute WHERE attrelid = ?::regclass AND atttypid = 'bigint'::regtype AND NOT attisdropped",
                table)) {
            if (holdsEverywhere(
                    table,
                    seed -> "greatest(" + identifier(column) + ", 0) / " + Ids.PER_SEED + " = " + seed + " OR "
                            + identifier(column) + " IS NULL")) {
                seedColumns.put(column, holdsEverywhere(table, seed -> identifier(column) + " IS NOT NULL"));
            }
        }
        return new StatementRouter.Contents.Split(seedColumns);
    }

    private boolean holdsEverywhere(String table, IntFunction<String> condition) {
        return transaction.shards().entrySet().stream()
                .allMatch(shard -> shard.getValue()
                        .session()
                        .resultsOnce(
                                "SELECT FROM " + table + " WHERE NOT ("
                                        + condition.apply(shard.getKey().seed()) + ") LIMIT 1",
                                row -> true)
                        .get(0)
                        .isEmpty());
    }
}
