package io.fanfold.topology;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Node;
import java.time.Duration;
import java.util.List;

/** Runs a short check on each reachable database at intervals. One that fails does not keep the others waiting. */
public final class Patrol {
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private Patrol() {}

    /** What to do on one database. */
    @FunctionalInterface
    public interface Visit {
        void run(Node node, Allowance allowance);
    }

    /** Visits every node, and then throws the first failure other than an outage, which the node's probe reports. */
    public static void round(List<Node> nodes, Allowances allowances, Visit visit) {
        FanfoldException first = null;
        for (Node node : nodes) {
            try (Allowance allowance = allowances.open(PATIENCE)) {
                if (node.isReachable()) {
                    visit.run(node, allowance);
                }
            } catch (FanfoldException e) {
                first = first != null || e.kind() == ErrorCode.UNREACHABLE || e.kind() == ErrorCode.STALE_VIEW
                        ? first
                        : e;
            }
        }
        if (first != null) {
            throw first;
        }
    }
}
