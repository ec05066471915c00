package io.fanfold.fanout;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How long a request waits for its client, so that one who stalls or trickles cannot hold what others need. */
public final class ClientPace {
    private static final Duration SLOW = Duration.ofMillis(500);
    /** Credit for the request's head, so that a client who has only just begun is not the slowest. */
    private static final int HEAD_BYTES = 1024;

    private final Duration timeout;
    private @Nullable Runnable interrupt;
    private long waitStartNanos;
    private long waitEndNanos;
    private long waitedNanos;
    private long bytes;
    private @Nullable FanfoldException cutOff;

    /** One blocking read from the client, or one write to it. It returns how many bytes it moved. */
    @FunctionalInterface
    public interface Transfer {
        int run() throws IOException;
    }

    ClientPace(Duration timeout) {
        this.timeout = timeout;
    }

    /**
     * Runs the transfer, unless the request is cut off meanwhile.
     *
     * @param patience how long this transfer may take
     * @param interruption makes the transfer fail; it is called from another thread, and must not block
     */
    public int await(Transfer transfer, Duration patience, Runnable interruption) throws IOException {
        begin(patience, interruption);
        int count;
        try {
            count = transfer.run();
        } catch (IOException | RuntimeException e) {
            end(0);
            throw e;
        }
        end(count);
        return count;
    }

    synchronized boolean isAwaited() {
        return interrupt != null && cutOff == null;
    }

    synchronized boolean isSlow() {
        return isAwaited() && waitedNanos() > SLOW.toNanos();
    }

    synchronized double bytesPerNano() {
        return (double) (HEAD_BYTES + bytes) / (waitedNanos() + 1);
    }

    synchronized void giveWay() {
        cut(ErrorCode.OVERLOADED.error("The client was too slow, and other requests needed its place or its memory"));
    }

    synchronized void enforce() {
        if (isAwaited() && System.nanoTime() - waitEndNanos > 0) {
            cut(ErrorCode.DEADLINE
                    .error("The client did not send the body, or take the answer, within " + timeout.toMillis() / 1000.0
                            + " s")
                    .withHint("Send less in one request, or raise --request-timeout."));
        }
    }

    private void cut(FanfoldException reason) {
        if (interrupt != null && cutOff == null) {
            cutOff = reason;
            interrupt.run();
        }
    }

    private long waitedNanos() {
        return waitedNanos + (interrupt == null ? 0 : System.nanoTime() - waitStartNanos);
    }

    private synchronized void begin(Duration patience, Runnable interruption) {
        if (cutOff != null) {
            throw cutOff;
        }
        interrupt = interruption;
        waitStartNanos = System.nanoTime();
        waitEndNanos = waitStartNanos + patience.toNanos();
    }

    private synchronized void end(int count) {
        waitedNanos = waitedNanos();
        interrupt = null;
        bytes += Math.max(count, 0);
        if (cutOff != null) {
            throw cutOff;
        }
    }
}
