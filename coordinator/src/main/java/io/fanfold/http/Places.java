package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowances;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** The limit on requests at once. When it is reached, a request with a slow client gives its place to a new one. */
final class Places {
    /** Long enough for clients that have only just stalled to show it. */
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(2);

    private static final Duration EVICTION_INTERVAL = Duration.ofMillis(200);

    private final int count;
    private final Semaphore free;
    private final Allowances allowances;

    Places(int count, Allowances allowances) {
        this.count = count;
        this.allowances = allowances;
        free = new Semaphore(count);
    }

    void take() {
        if (!free.tryAcquire() && !takeFromSlowClient()) {
            throw ErrorCode.OVERLOADED.error("The coordinator is serving " + count + " requests already");
        }
    }

    void giveBack() {
        free.release();
    }

    private boolean takeFromSlowClient() {
        long giveUpNanos = System.nanoTime() + LONGEST_WAIT.toNanos();
        try {
            while (allowances.awaitsClient() && System.nanoTime() - giveUpNanos < 0) {
                allowances.evictSlowestClient();
                if (free.tryAcquire(EVICTION_INTERVAL.toNanos(), TimeUnit.NANOSECONDS)) {
                    return true;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return free.tryAcquire();
    }
}
