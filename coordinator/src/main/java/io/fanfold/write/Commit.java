package io.fanfold.write;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Link;
import io.fanfold.fanout.Sql;
import io.fanfold.metadata.MetadataStore;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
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

    void run(List<Link> writers, Optional<IdempotencyKey> key, Answer answer) {
        allowance.check();
        if (writers.size() <= 1 && key.isEmpty()) {
            allowance.lift();
            writers.forEach(this::alone);
            return;
        }
        UUID id = UUID.randomUUID();
        if (key.isPresent()) {
            IdempotencyKey.refuseOversized(answer);
        } else {
            // A prepared transaction holds its locks until the store is back, so find out first whether it is up.
            store.run(transaction -> Decisions.commits(transaction, id));
        }
        allowance.lift();
        try {
            lease.each(
                    writers,
                    link -> link.use(session -> {
                        new PreparedName(id, link.node().seed()).prepare(session);
                        return true;
                    }));
        } catch (FanfoldException e) {
            finish(writers, id, false);
            throw e;
        }
        boolean commit = decide(id, key, answer);
        boolean finished = finish(writers, id, commit);
        if (!commit) {
            throw ErrorCode.OVERLOADED.error("The write was too slow to commit, and was rolled back");
        } else if (finished) {
            recovery.finished(id);
        }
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

    private boolean decide(UUID id, Optional<IdempotencyKey> key, Answer answer) {
        try {
            return store.run(transaction -> Decisions.decide(
                    transaction,
                    id,
                    () -> key.map(own -> own.keep(transaction, answer)).orElse(true)));
        } catch (FanfoldException e) {
            throw unknown(e);
        }
    }

    /** Whether every database could be told. */
    private boolean finish(List<Link> writers, UUID id, boolean commit) {
        try {
            lease.each(
                    writers,
                    link -> link.use(session -> {
                        new PreparedName(id, link.node().seed()).finish(session, commit);
                        return true;
                    }));
            return true;
        } catch (FanfoldException e) {
            LOG.warn("Transaction {} is left to recovery: {}", id, e.getMessage());
            return false;
        }
    }
}
