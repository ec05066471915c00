package io.fanfold.fanout;

import io.fanfold.background.Repeater;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Hands out each request's time and memory, and breaks off the statements that outlast their request or their server. */
public final class Allowances implements AutoCloseable {
    private static final Duration WATCH_INTERVAL = Duration.ofMillis(25);

    private final Duration timeout;
    private final long memoryBytes;
    private final AtomicLong charged = new AtomicLong();
    private final Set<Allowance> open = ConcurrentHashMap.newKeySet();
    private final Repeater watchdog =
            Repeater.start("watchdog", WATCH_INTERVAL, () -> open.forEach(Allowance::enforce));

    /** @param memoryBytes how much all requests together may hold, counted as it comes off the wire */
    public Allowances(Duration timeout, long memoryBytes) {
        this.timeout = timeout;
        this.memoryBytes = memoryBytes;
    }

    public Duration timeout() {
        return timeout;
    }

    public Allowance open() {
        return open(timeout);
    }

    public Allowance open(Duration time) {
        Allowance allowance = new Allowance(this, time);
        open.add(allowance);
        return allowance;
    }

    long memoryBytes() {
        return memoryBytes;
    }

    boolean charge(long bytes) {
        return charged.addAndGet(bytes) <= memoryBytes;
    }

    void release(Allowance allowance) {
        open.remove(allowance);
    }

    @Override
    public void close() {
        watchdog.close();
    }
}
