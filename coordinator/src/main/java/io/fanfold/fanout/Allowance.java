package io.fanfold.fanout;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The time and the memory of one request. Only the request's thread may use it, but any thread may revoke it. */
public final class Allowance implements AutoCloseable {
    /** This much is never refused, so that large answers do not crowd out small ones. */
    private static final long FREE_BYTES = 64 << 10;
    /** Memory is taken from the pool in steps, because all requests contend for it. */
    private static final long STEP_BYTES = 16 << 10;

    private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

    private final Allowances owner;
    private final Duration time;
    private final long startNanos = System.nanoTime();
    private final ClientPace client;
    private final Queue<Link> links = new ConcurrentLinkedQueue<>();
    private volatile boolean lifted;
    private volatile @Nullable FanfoldException revoked;
    private long heldBytes;
    private volatile long reservedBytes;
    private long mostBytes;
    private int rowWeight = 1;
    private @Nullable FanfoldException refusal;
    private @Nullable List<Trace> traces;

    /** One round trip, for {@code explain}. A stream has no count of rows, and its time is that to its first rows. */
    public record Trace(String shard, String sql, @Nullable Integer rows, double milliseconds) {}

    Allowance(Allowances owner, Duration time) {
        this.owner = owner;
        this.time = time;
        client = new ClientPace(time);
        mostBytes = owner.memory().size();
    }

    /** Records the statements from now on, and runs them one at a time so that each one's time is its own. */
    public List<Trace> trace() {
        traces = new ArrayList<>();
        return traces;
    }

    /** Lifts the deadline, for an answer that is sent as it is read, or for work that must not stop halfway. */
    public void lift() {
        lifted = true;
    }

    /** Counts memory before the request takes it. This may wait for others to give some back, and then fail. */
    public void charge(long count) {
        long needed = reservationFor(heldBytes + count);
        if (needed > reservedBytes) {
            if (needed > mostBytes) {
                throw refuse(ErrorCode.TOO_LARGE
                        .error("The request needs more than the "
                                + (owner.memory().size() >> 20) + " MB that this coordinator has for rows")
                        .withHint("Ask for fewer rows or columns, or give the coordinator a larger heap."));
            }
            if (!owner.memory().take(this, needed - reservedBytes)) {
                check();
                throw refuse(ErrorCode.OVERLOADED.error("The coordinator has no memory free for this request now"));
            }
            reservedBytes = needed;
        }
        heldBytes += count;
    }

    /** As {@link #charge}, for the answer to a write. If that has committed, a refusal must not say that it has not. */
    public void chargeAnswer(long count) {
        try {
            charge(count);
        } catch (FanfoldException e) {
            throw links.stream().anyMatch(Link::isInTransaction)
                    ? e
                    : ErrorCode.OUTCOME_UNKNOWN
                            .error("The write was committed, but its answer cannot be sent: " + e.getMessage())
                            .withHint("Read the row back, and do not send it again.");
        }
    }

    /** Gives back memory that was charged. */
    public void release(long count) {
        heldBytes -= count;
        long needed = reservationFor(heldBytes);
        if (needed < reservedBytes) {
            owner.memory().giveBack(reservedBytes - needed);
            reservedBytes = needed;
        }
    }

    /** How much has been charged and not given back. */
    public long heldBytes() {
        return heldBytes;
    }

    /** Gives back all that was charged since {@link #heldBytes} was {@code before}. */
    public void releaseSince(long before) {
        release(heldBytes - before);
    }

    /** Counts the rows that are read from now on so many times, as they are copied into a further statement. */
    public void weighRows(int copies) {
        rowWeight = copies;
    }

    /**
     * Runs work that has a leaner alternative or can be done later. If it is refused memory, what it took is given back
     * and {@code otherwise} runs, with the refusal.
     *
     * @param share how much of the pool the work may take, from 0 to 1
     */
    public <T> T unlessRefused(double share, Supplier<T> work, Function<FanfoldException, T> otherwise) {
        long heldBefore = heldBytes;
        long mostBefore = mostBytes;
        mostBytes = Math.min(
                mostBefore, reservedBytes + (long) (share * owner.memory().size()));
        FanfoldException reason;
        try {
            return work.get();
        } catch (FanfoldException e) {
            if (!e.equals(refusal)) {
                throw e;
            }
            reason = e;
        } finally {
            mostBytes = mostBefore;
        }
        refusal = null;
        releaseSince(heldBefore);
        return otherwise.apply(reason);
    }

    public Duration time() {
        return time;
    }

    public ClientPace client() {
        return client;
    }

    /** The time until the deadline, which is negative after it. */
    public Duration timeLeft() {
        return time.minusNanos(System.nanoTime() - startNanos);
    }

    /** Breaks off the request's statements, which then fail with {@code reason}. */
    public void revoke(FanfoldException reason) {
        revoked = reason;
    }

    public boolean isExpired() {
        return !lifted && isPastDeadline();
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
        release(heldBytes);
        owner.release(this);
    }

    @Nullable
    List<Trace> traces() {
        return traces;
    }

    Queue<Link> links() {
        return links;
    }

    int rowWeight() {
        return rowWeight;
    }

    long reservedBytes() {
        return reservedBytes;
    }

    /** Why memory was last refused. The driver reports that as a broken connection. */
    @Nullable
    FanfoldException refusal() {
        return refusal;
    }

    boolean isOver() {
        return revoked != null || isExpired();
    }

    /** How long to wait for memory. Work without a deadline has more to lose. */
    Duration longestWait() {
        return lifted && time.compareTo(LONGEST_WAIT) > 0 ? time : LONGEST_WAIT;
    }

    boolean isPastDeadline() {
        return System.nanoTime() - startNanos > time.toNanos();
    }

    boolean isOlderThan(Allowance other) {
        return startNanos - other.startNanos < 0;
    }

    void enforce() {
        client.enforce();
        boolean over = isOver();
        for (Link link : links) {
            if (over || !link.node().isReachable()) {
                link.breakOff();
            }
        }
    }

    private FanfoldException refuse(FanfoldException reason) {
        refusal = reason;
        return reason;
    }

    private static long reservationFor(long bytes) {
        return Math.max(bytes - FREE_BYTES + STEP_BYTES - 1, 0) / STEP_BYTES * STEP_BYTES;
    }
}
