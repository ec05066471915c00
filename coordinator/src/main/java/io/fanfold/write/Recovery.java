package io.fanfold.write;

import static java.util.Objects.requireNonNull;

import io.fanfold.background.Repeater;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.Ticks;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Topology;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finishes the two-phase commits that any coordinator has left, and clears away decisions and old idempotency keys. */
public final class Recovery implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    /** Ages are the database's own, so no two clocks meet. */
    private static final String LEFT = """
            SELECT gid, prepared < now() - interval '5 seconds' FROM pg_prepared_xacts
            WHERE database = current_database() AND prepared < now() - interval '200 milliseconds'
            """;

    private static final int FORGET_PAGE = 2000;

    private final MetadataStore store;
    private final Queue<UUID> finished = new ConcurrentLinkedQueue<>();
    private final Repeater finisher;
    private final Repeater cleaner;
    private long seenTick = -1;
    private long seenTickNanos;

    public Recovery(MetadataStore store, Topology topology, Allowances allowances) {
        this.store = store;
        finisher = Repeater.start(
                "recovery",
                Duration.ofMillis(500),
                () -> Patrol.round(topology.view().databases(), allowances, this::finishLeft));
        cleaner = Repeater.start("decisions and idempotency keys", Duration.ofSeconds(5), this::clean);
    }

    /** Notes that a transaction has committed everywhere. */
    void finished(UUID transaction) {
        finished.add(transaction);
    }

    @Override
    public void close() {
        finisher.close();
        cleaner.close();
    }

    private void finishLeft(Node node, Allowance allowance) {
        for (Row row : node.errand(allowance, link -> link.query(new Sql(LEFT))).get(0)) {
            PreparedName.parse(requireNonNull(row.text(0)))
                    .ifPresent(name -> store.run(transaction -> "t".equals(row.text(1))
                                    ? Optional.of(Decisions.decide(transaction, name.transaction(), () -> false))
                                    : Decisions.commits(transaction, name.transaction()))
                            .ifPresent(commit -> node.errand(
                                    allowance,
                                    link -> link.use(session -> {
                                        LOG.info(
                                                "{} transaction {} on {}",
                                                commit ? "Committing" : "Rolling back",
                                                name.transaction(),
                                                session.label());
                                        name.finish(session, commit);
                                        return true;
                                    }))));
        }
    }

    private void clean() {
        while (!finished.isEmpty()) {
            List<UUID> page = Stream.generate(finished::poll)
                    .limit(FORGET_PAGE)
                    .takeWhile(Objects::nonNull)
                    .toList();
            store.write(transaction -> page.forEach(id -> Decisions.forget(transaction, id)));
        }
        long tick = store.run(Ticks::now);
        if (tick != seenTick) {
            for (boolean more = true; more; ) {
                more = store.run(IdempotencyKey::expire);
            }
            seenTick = tick;
            seenTickNanos = System.nanoTime();
        } else if (System.nanoTime() - seenTickNanos >= Ticks.LENGTH.toNanos()) {
            store.write(transaction -> Ticks.advance(transaction, tick, 1));
        }
    }
}
