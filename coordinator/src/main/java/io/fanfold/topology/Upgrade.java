package io.fanfold.topology;

import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.locality.LocalityRules;
import io.fanfold.replication.Guards;
import io.fanfold.replication.Publication;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SystemSchema;
import java.util.Set;

/** Brings a database of an earlier format to today's. It only adds, so requests go on meanwhile. */
final class Upgrade {
    private static final int LOCK_TRIES = 30;

    private Upgrade() {}

    static void run(Session session) {
        for (int tries = 1; !SystemSchema.isCurrent(session); tries++) {
            try {
                session.transaction(() -> upgrade(session));
            } catch (FanfoldException e) {
                if (!Set.of("55P03", "40P01").contains(e.code()) || tries == LOCK_TRIES) {
                    throw e;
                }
            }
        }
    }

    private static void upgrade(Session session) {
        session.execute("SET LOCAL lock_timeout = '1s'; LOCK _fanfold.node");
        if (SystemSchema.isCurrent(session)) {
            return;
        }
        SystemSchema.upgrade(session);
        Guards.define(session);
        Catalog catalog = Catalog.read(session);
        if (SystemSchema.identity(session).orElseThrow().seed() != SystemSchema.REFERENCE_SEED) {
            Guards.installOnShard(session, catalog);
            return;
        }
        Guards.installAtSource(session, catalog);
        ReferenceLog.track(
                session,
                new LocalityRules(session, catalog, Layout.stored(session))
                        .sequences()
                        .ofReferenceTables());
        Publication.publish(session);
    }
}
