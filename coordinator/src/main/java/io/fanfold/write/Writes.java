package io.fanfold.write;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Node;
import io.fanfold.ids.IdSupply;
import io.fanfold.placement.Placement;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.schema.Table;
import io.fanfold.topology.Cluster;
import io.fanfold.topology.Topology;
import io.fanfold.topology.View;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/** Carries out write requests. */
public record Writes(Cluster cluster, Topology topology, Placement placement, IdSupply ids, Recovery recovery) {
    private static final int MOST_TRIES = 20;

    /** @param respond builds the answer before the commit; if it throws, nothing is written */
    public Answer run(
            WriteRequest request,
            Optional<IdempotencyKey> key,
            Allowance allowance,
            Function<Written, Answer> respond) {
        if (request.query().limit().isPresent() || request.query().offset() > 0) {
            throw ErrorCode.UNSUPPORTED.error("limit and offset are not supported in a write");
        }
        Supplier<Optional<Answer>> firstAnswer =
                () -> key.flatMap(own -> cluster.store().run(transaction -> own.firstAnswer(transaction, allowance)));
        return firstAnswer.get().orElseGet(() -> {
            try {
                return topology.attempt(allowance, view -> new Attempt(view, request, key, allowance, respond).run());
            } catch (FanfoldException e) {
                // The failure may come from a twin of this request, which has won meanwhile.
                if (e.kind() == ErrorCode.OUTCOME_UNKNOWN || e.kind() == ErrorCode.STORE_UNAVAILABLE) {
                    throw e;
                }
                return firstAnswer.get().orElseThrow(() -> e);
            }
        });
    }

    private final class Attempt {
        private final View view;
        private final WriteRequest request;
        private final Optional<IdempotencyKey> key;
        private final Allowance allowance;
        private final Function<Written, Answer> respond;
        private final ReadPlan plan;

        Attempt(
                View view,
                WriteRequest request,
                Optional<IdempotencyKey> key,
                Allowance allowance,
                Function<Written, Answer> respond) {
            this.view = view;
            this.request = request;
            this.key = key;
            this.allowance = allowance;
            this.respond = respond;
            plan = Plan.of(
                            view,
                            request.table(),
                            request.query(),
                            request.returning().orElse(Plan.Format.JSON))
                    .rows("a write");
        }

        Answer run() {
            Table table = plan.source().table();
            BodyRows rows = request.rows(table);
            if (request.verb() != WriteRequest.Verb.INSERT) {
                return commit(new Modification(plan.source(), request, rows).steps(view), true);
            } else if (!request.query().where().isEmpty()) {
                throw ErrorCode.UNSUPPORTED.error("Filters are not supported in an insert");
            }
            Set<Node> avoided = plan.source().readsReference() ? view.avoidableStaleShards() : new HashSet<>();
            for (int tries = 1; ; tries++) {
                Insertion insertion = new Insertion(view, table, request, rows);
                try {
                    List<Step> steps = insertion.steps(placement, ids, avoided, allowance);
                    boolean sorted = !request.query().order().isEmpty();
                    // The answer to one row that must be new cannot turn into a refusal, so it need not be made before
                    // the commit.
                    boolean alone = rows.size() == 1
                            && request.resolution() == WriteRequest.Resolution.FAIL
                            && table.sharded()
                            && key.isEmpty()
                            && request.mostAffected() > 0;
                    return alone ? commitAlone(steps.get(0)) : commit(steps, sorted);
                } catch (FanfoldException e) {
                    if (!insertion.isWorthRepeating(e, placement, ids, avoided) || tries == MOST_TRIES) {
                        throw e;
                    }
                }
            }
        }

        private WriteTransaction begin() {
            return new WriteTransaction(cluster, view, plan, request.returning().isPresent(), allowance);
        }

        private Answer commitAlone(Step step) {
            try (WriteTransaction transaction = begin()) {
                return respond.apply(transaction.runAlone(step));
            }
        }

        private Answer commit(List<Step> steps, boolean sorted) {
            try (WriteTransaction transaction = begin()) {
                Written written = transaction.run(steps, sorted);
                if (written.count() > request.mostAffected()) {
                    throw ErrorCode.TOO_MANY_AFFECTED
                            .error("Query result exceeds max-affected preference constraint")
                            .withDetails("The query affects " + written.count() + " rows");
                }
                Answer answer = respond.apply(written);
                List<Node> pending = new Commit(cluster.store(), recovery, transaction.lease(), allowance)
                        .run(transaction.writers(), key, answer);
                return plan.source().table().sharded() || transaction.writers().isEmpty()
                        ? answer
                        : onceCopied(transaction, pending.contains(view.reference()), answer);
            }
        }

        /**
         * The write stands by now, so a shard that stays behind is no error. The answer names it.
         *
         * @param pending whether the source has yet to commit, so that a copy which has caught up still lacks the write
         */
        private Answer onceCopied(WriteTransaction transaction, boolean pending, Answer answer) {
            List<String> all = view.shards().stream().map(Node::name).toList();
            List<String> behind;
            try {
                behind = pending ? all : transaction.awaitCopies();
            } catch (FanfoldException e) {
                behind = all;
            }
            return behind.isEmpty() ? answer : answer.with("Fanfold-Lagging-Shards", String.join(", ", behind));
        }
    }
}
