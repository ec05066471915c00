package io.fanfold.lifecycle;

import io.fanfold.database.Session;
import io.fanfold.replication.ApplyWorker;
import io.fanfold.replication.Guards;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Fence;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Seeds;
import java.util.List;

/** What a shard gets beside the user's schema, as the reference database has it at one revision. */
record ShardSchema(Catalog catalog, String layoutText, List<String> collations, long revision) {
    static ShardSchema of(Session source) {
        return new ShardSchema(
                Catalog.read(source),
                Layout.storedText(source).orElse("{}"),
                ServerChecks.collationVersions(source),
                Fence.read(source).revision());
    }

    /** Call within a transaction, once the scripts have run. */
    void install(Session shard, int seed, Seeds.Positions counters) {
        catalog.save(shard);
        Layout.store(shard, layoutText);
        new ServerChecks().collations(shard, collations).pass("The schema cannot be used");
        Seeds.install(shard, catalog, seed, counters);
        Guards.installOnShard(shard, catalog);
        ApplyWorker.prepareSchema(shard, catalog.reference());
        new Fence(0, revision).raise(shard);
    }
}
