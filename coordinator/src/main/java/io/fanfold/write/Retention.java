package io.fanfold.write;

import io.fanfold.fanout.Allowances;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.Ticks;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Topology;

/** Advances the tick, and clears away the idempotency keys, decisions and receipts that have aged. Run it at intervals. */
final class Retention implements Runnable {
    private final MetadataStore store;
    private final Topology topology;
    private final Allowances allowances;
    private long seenTick = -1;
    private long seenTickNanos;

    Retention(MetadataStore store, Topology topology, Allowances allowances) {
        this.store = store;
        this.topology = topology;
        this.allowances = allowances;
    }

    @Override
    public void run() {
        long tick = store.run(Ticks::now);
        if (tick != seenTick) {
            for (boolean more = true; more; ) {
                more = store.run(IdempotencyKey::expire);
            }
            for (boolean more = true; more; ) {
                more = store.run(Decisions::fold);
            }
            store.write(Decisions::expire);
            seenTick = tick;
            seenTickNanos = System.nanoTime();
        } else if (System.nanoTime() - seenTickNanos >= Ticks.LENGTH.toNanos()) {
            store.write(transaction -> Ticks.advance(transaction, tick, 1));
        }
        Patrol.round(topology.view().databases(), allowances, (node, allowance) -> {
            for (boolean more = true; more; ) {
                more = node.errand(allowance, link -> link.use(session -> Receipts.expire(session, tick)));
            }
        });
    }
}
