package io.fanfold.write;

import static java.util.Objects.requireNonNull;

import io.fanfold.background.Repeater;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.topology.Patrol;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finishes the two-phase commits that any coordinator has left.
 *
 * <p>A part follows the store's decision. With none, it is rolled back only when every other database of the write has
 * shown that it has not committed. While one cannot be asked, or once its {@link Receipts} may be gone, the part stays.
 */
public final class Recovery implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    /** Ages are the database's own, so no two clocks meet. */
    private static final String LEFT = """
            SELECT gid, prepared < now() - interval '5 seconds', prepared < now() - interval '24 hours'
            FROM pg_prepared_xacts WHERE database = current_database() AND prepared < now() - interval '200 milliseconds'
            """;

    private final MetadataStore store;
    private final Topology topology;
    private final UUID origin = UUID.randomUUID();
    private final AtomicLong transactions = new AtomicLong();
    /** By seed, what has been logged about the parts that stay, so that it is logged once. */
    private final Map<Integer, List<String>> reported = new HashMap<>();

    private final Repeater finisher;
    private final Repeater collector;

    private record Part(PreparedName name, boolean abandoned, boolean olderThanReceipts) {}

    /** @param silent the databases that may have a receipt, and cannot be asked */
    private record Evidence(boolean committed, List<String> silent) {}

    public Recovery(MetadataStore store, Topology topology, Allowances allowances) {
        this.store = store;
        this.topology = topology;
        finisher = Repeater.start(
                "recovery",
                Duration.ofMillis(500),
                () -> Patrol.round(topology.view().databases(), allowances, this::finishLeft));
        collector = Repeater.start(
                "decisions and idempotency keys", Duration.ofSeconds(5), new Retention(store, topology, allowances));
    }

    TransactionId newTransaction(long tick) {
        return new TransactionId(tick, origin, transactions.getAndIncrement());
    }

    @Override
    public void close() {
        finisher.close();
        collector.close();
    }

    private void finishLeft(Node node, Allowance allowance) {
        List<Row> rows =
                node.errand(allowance, link -> link.query(new Sql(LEFT))).get(0);
        List<String> doubts = new ArrayList<>();
        for (Row row : rows) {
            PreparedName.parse(requireNonNull(row.text(0)))
                    .map(name -> new Part(name, "t".equals(row.text(1)), "t".equals(row.text(2))))
                    .flatMap(part -> resolve(node, part, allowance))
                    .ifPresent(doubts::add);
        }
        List<String> known = reported.getOrDefault(node.seed(), List.of());
        doubts.stream().filter(doubt -> !known.contains(doubt)).forEach(LOG::warn);
        reported.put(node.seed(), doubts);
    }

    /** Finishes the part if its outcome is known. Returns why it stays, unless that is to give its coordinator time. */
    private Optional<String> resolve(Node node, Part part, Allowance allowance) {
        TransactionId id = part.name().transaction();
        Optional<Boolean> commit = store.run(transaction -> Decisions.commits(transaction, id));
        if (commit.isEmpty() && part.abandoned()) {
            String stays = "Transaction " + part.name() + " stays prepared on "
                    + node.database().label() + ", with its locks: ";
            Evidence evidence = ask(part.name(), allowance);
            if (!evidence.committed() && !evidence.silent().isEmpty()) {
                return Optional.of(stays + "it has no decision, and may have committed on "
                        + String.join(", ", evidence.silent()) + ". It is finished when that can be reached.");
            } else if (evidence.committed() || !part.olderThanReceipts()) {
                commit = store.run(transaction -> Decisions.decide(transaction, id, evidence::committed))
                        .or(() -> Optional.of(evidence.committed()).filter(Boolean::booleanValue));
            }
            if (commit.isEmpty()) {
                return Optional.of(
                        stays + "it is too old for its outcome to be known. See whether the other shards have"
                                + " their part, and run COMMIT PREPARED or ROLLBACK PREPARED '" + part.name() + "'.");
            }
        }
        commit.ifPresent(decision -> finish(node, part.name(), decision, allowance));
        return Optional.empty();
    }

    private Evidence ask(PreparedName name, Allowance allowance) {
        if (!name.hasReceipts()) {
            return new Evidence(false, List.of());
        }
        View view = topology.view();
        List<String> silent = new ArrayList<>();
        // A seed that this map has yet to give out, or to announce, is in a later map. One that it has dropped had no
        // rows.
        name.participants().stream()
                .filter(seed -> seed >= view.map().header().nextSeed()
                        || view.map().shards().stream().anyMatch(shard -> shard.seed() == seed && !shard.serves()))
                .forEach(seed -> silent.add("the shard with seed " + seed));
        for (Node other : view.databases()) {
            try {
                if (other.seed() != name.seed()
                        && (name.participants().isEmpty() || name.participants().contains(other.seed()))
                        && other.errand(
                                allowance, link -> link.use(session -> Receipts.exists(session, name.transaction())))) {
                    return new Evidence(true, List.of());
                }
            } catch (FanfoldException e) {
                silent.add(other.database().label());
            }
        }
        return new Evidence(false, silent);
    }

    private static void finish(Node node, PreparedName name, boolean commit, Allowance allowance) {
        if (node.errand(allowance, link -> link.use(session -> name.finish(session, commit)))) {
            LOG.info(
                    "{} transaction {} on {}",
                    commit ? "Committed" : "Rolled back",
                    name,
                    node.database().label());
        }
    }
}
