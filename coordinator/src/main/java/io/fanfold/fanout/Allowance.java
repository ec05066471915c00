package io.fanfold.fanout;

import static java.util.Objects.requireNonNull;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** The time and the memory of one request. Only the request's thread may use it, but any thread may revoke it. */
public final class Allowance implements AutoCloseable {
    /** This much is never refused, so that large answers do not crowd out small ones. */
    private static final long FREE_BYTES = 64 << 10;

    private final Allowances owner;
    private final Duration time;
    private final long deadlineNanos;
    private final Queue<Link> links = new ConcurrentLinkedQueue<>();
    private volatile boolean lifted;
    private volatile @Nullable FanfoldException revoked;
    private long bytes;
    private long charged;
    private @Nullable List<Trace> traces;

    /** One round trip, for {@code explain}. A stream has no count of rows, and its time is that to its first rows. */
    public record Trace(String shard, String sql, @Nullable Integer rows, double milliseconds) {}

    Allowance(Allowances owner, Duration time) {
        this.owner = owner;
        this.time = time;
        deadlineNanos = System.nanoTime() + time.toNanos();
    }

    /** Records the statements from now on, and runs them one at a time so that each one's time is its own. */
    public List<Trace> trace() {
        traces = new ArrayList<>();
        return traces;
    }

    /** Lifts both limits, for an answer that is sent as it is read, or for work that must not stop halfway. */
    public void lift() {
        lifted = true;
        forgetMemory();
    }

    /** Counts memory that the request holds apart from rows. */
    public void charge(long count) {
        if (!tryCharge(count)) {
            throw requireNonNull(revoked);
        }
    }

    /** Breaks off the request's statements, which then fail with {@code reason}. */
    public void revoke(FanfoldException reason) {
        revoked = reason;
    }

    public boolean isExpired() {
        return !lifted && System.nanoTime() - deadlineNanos > 0;
    }

    /** Throws if the request may not go on. */
    public void check() {
        FanfoldException reason = revoked;
        if (reason != null) {
            throw reason;
        } else if (isExpired()) {
            throw ErrorCode.DEADLINE
                    .error("The request took more than " + time.toMillis() / 1000.0 + " s, and was cancelled")
                    .withHint("Add an index or a filter, or raise --request-timeout.");
        }
    }

    @Override
    public void close() {
        forgetMemory();
        owner.release(this);
    }

    @Nullable
    List<Trace> traces() {
        return traces;
    }

    Queue<Link> links() {
        return links;
    }

    boolean tryCharge(long count) {
        bytes += count;
        if (lifted || bytes <= FREE_BYTES) {
            return true;
        }
        charged += count;
        if (owner.charge(count)) {
            return true;
        }
        revoke(
                charged > owner.memoryBytes() / 2
                        ? ErrorCode.TOO_LARGE
                                .error("The request needs more than the " + (owner.memoryBytes() >> 20)
                                        + " MB that this coordinator has for rows")
                                .withHint("Ask for fewer rows or columns, or give the coordinator a larger heap.")
                        : ErrorCode.OVERLOADED.error("The coordinator has no memory free for this request now"));
        return false;
    }

    void enforce() {
        boolean over = revoked != null || isExpired();
        for (Link link : links) {
            if (over || !link.node().isReachable()) {
                link.breakOff();
            }
        }
    }

    private void forgetMemory() {
        if (charged != 0) {
            owner.charge(-charged);
            charged = 0;
        }
    }
}
