package io.fanfold.write;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Link;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Sql;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.Ticks;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits the open transactions of one request, all or none.
 *
 * <p>One database commits by itself. Several are prepared first, and then the decision is written to the metadata
 * store. That write is the commit: from there on {@link Recovery} finishes what this coordinator cannot. An
 * idempotency key is kept in that same write, so a request has its key exactly if it has committed.
 */
record Commit(MetadataStore store, Recovery recovery, Lease lease, Allowance allowance) {
    private static final Logger LOG = LoggerFactory.getLogger(Commit.class);

    /** What became of one database's part. */
    private enum Ending {
        AS_DECIDED,
        LEFT_TO_RECOVERY,
        /** Rolled back by recovery, which found no decision: the store has lost it. */
        OVERRULED
    }

    /** Returns the databases on which the write stands, but has yet to appear. */
    List<Node> run(List<Link> writers, Optional<IdempotencyKey> key, Answer answer) {
        allowance.check();
        if (writers.size() <= 1 && key.isEmpty()) {
            allowance.lift();
            writers.forEach(this::alone);
            return List.of();
        } else if (key.isPresent()) {
            IdempotencyKey.refuseOversized(answer);
        }
        // A prepared transaction holds its locks until the store is back, so this also finds out whether it is up.
        TransactionId id = recovery.newTransaction(store.run(Ticks::now));
        List<Integer> seeds = writers.stream().map(link -> link.node().seed()).toList();
        Function<Link, PreparedName> names =
                link -> new PreparedName(id, link.node().seed(), seeds);
        allowance.lift();
        try {
            lease.each(
                    writers,
                    link -> link.use(session -> {
                        names.apply(link).prepare(session);
                        return true;
                    }));
        } catch (FanfoldException e) {
            lease.each(writers, link -> finish(link, names.apply(link), false));
            recordAbort(id);
            throw e;
        }
        boolean commit = decide(id, key, answer);
        List<Ending> endings = lease.each(writers, link -> finish(link, names.apply(link), commit));
        if (!commit) {
            throw ErrorCode.OVERLOADED.error("The write was too slow to commit, and was rolled back");
        } else if (endings.contains(Ending.OVERRULED)) {
            throw ErrorCode.OUTCOME_UNKNOWN
                    .error(
                            "The metadata store lost the decision to commit this write, and some or all of it was rolled back")
                    .withHint("The store was restored or failed over meanwhile. Read the rows before you write again.");
        }
        return IntStream.range(0, writers.size())
                .filter(i -> endings.get(i) == Ending.LEFT_TO_RECOVERY)
                .mapToObj(i -> writers.get(i).node())
                .toList();
    }

    /** Whether a statement that commits may have, though it failed: its connection was lost or broken off. */
    static boolean leavesOutcomeOpen(FanfoldException failure) {
        return failure.kind() == ErrorCode.UNREACHABLE
                || !(failure.getCause() instanceof SQLException || failure.kind() == ErrorCode.STALE_VIEW);
    }

    static FanfoldException unknown(FanfoldException cause) {
        return ErrorCode.OUTCOME_UNKNOWN
                .error("The write may or may not have been committed, but not in part: " + cause.getMessage())
                .withHint("With an Idempotency-Key it is safe to send a write again.");
    }

    private void alone(Link link) {
        try {
            link.query(new Sql("COMMIT"));
        } catch (FanfoldException e) {
            throw leavesOutcomeOpen(e) ? unknown(e) : e;
        }
    }

    private boolean decide(TransactionId id, Optional<IdempotencyKey> key, Answer answer) {
        try {
            return store.run(transaction -> Decisions.decide(
                            transaction,
                            id,
                            () -> key.map(own -> own.keep(transaction, answer)).orElse(true)))
                    .orElseThrow(() -> ErrorCode.DEADLINE.error("The coordinator stood still for more than a day"));
        } catch (FanfoldException e) {
            throw unknown(e);
        }
    }

    /** A backup may hold a part that was prepared, and bring it back when it is too old to be decided. */
    private void recordAbort(TransactionId id) {
        try {
            store.write(transaction -> Decisions.decide(transaction, id, () -> false));
        } catch (FanfoldException e) {
            LOG.debug("The abort of {} is left to recovery", id, e);
        }
    }

    private static Ending finish(Link link, PreparedName name, boolean commit) {
        try {
            return link.use(session -> !name.finish(session, commit)
                            && commit
                            && name.hasReceipts()
                            && !Receipts.exists(session, name.transaction())
                    ? Ending.OVERRULED
                    : Ending.AS_DECIDED);
        } catch (FanfoldException e) {
            LOG.warn("Transaction {} is left to recovery: {}", name, e.getMessage());
            return Ending.LEFT_TO_RECOVERY;
        }
    }
}
