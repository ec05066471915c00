package io.fanfold.lifecycle;

import static java.util.Objects.requireNonNull;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.replication.TableCopy;
import io.fanfold.schema.Catalog;
import io.fanfold.script.Script;
import io.fanfold.topology.Shard;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps the copies equal while a migration has replication stopped.
 *
 * <p>A statement on reference tables runs on every copy too, so that foreign keys act on the sharded rows. Where the
 * time or chance makes a copy differ, it gets the reference database's rows before any sharded row is made from it.
 */
final class CopySync {
    private final MigrationTransaction transaction;
    private final Map<Shard, RowChanges> changesWhenEqual = new ConcurrentHashMap<>();
    private boolean mayDiffer;

    CopySync(MigrationTransaction transaction) {
        this.transaction = transaction;
    }

    boolean mayDiffer() {
        return mayDiffer;
    }

    /** Call before each statement that runs everywhere. */
    void expectChange(Catalog catalog) {
        if (!mayDiffer) {
            transaction.onShards((shard, database) ->
                    changesWhenEqual.put(shard, database.aside(() -> RowChanges.read(database.session(), catalog))));
        }
        mayDiffer = true;
    }

    void run(Script script, Catalog catalog) {
        Session reference = transaction.reference().session();
        if (mayDiffer && !catalog.reference().stream().allMatch(table -> transaction.isEqualEverywhere(table.sql()))) {
            transaction.shards().forEach((shard, database) -> {
                boolean cascaded =
                        RowChanges.read(database.session(), catalog).since(requireNonNull(changesWhenEqual.get(shard)));
                if (TableCopy.repair(reference, database.session(), catalog).stream()
                        .anyMatch(difference -> cascaded && difference.missing() + difference.extra() > 0)) {
                    throw ErrorCode.MIGRATION_FAILED
                            .error(
                                    script.name()
                                            + " changes sharded rows through foreign keys, and picks or makes reference rows by the time or by chance")
                            .withHint("Name those reference rows by their values, or split it into several files.");
                }
            });
        }
        mayDiffer = false;
    }
}
