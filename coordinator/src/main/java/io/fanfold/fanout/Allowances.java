package io.fanfold.fanout;

import io.fanfold.background.Repeater;
import java.time.Duration;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Hands out each request's time and memory, and breaks off the statements that outlast their request or their server. */
public final class Allowances implements AutoCloseable {
    private static final Duration WATCH_INTERVAL = Duration.ofMillis(25);

    private final Duration timeout;
    private final MemoryPool memory;
    private final Set<Allowance> open = ConcurrentHashMap.newKeySet();
    private final Repeater watchdog =
            Repeater.start("watchdog", WATCH_INTERVAL, () -> open.forEach(Allowance::enforce));

    /** @param memoryBytes how much all requests together may hold, counted as it comes off the wire */
    public Allowances(Duration timeout, long memoryBytes) {
        this.timeout = timeout;
        memory = new MemoryPool(memoryBytes, open);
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

    /** Whether some request is waiting for its client now. */
    public boolean awaitsClient() {
        return open.stream().anyMatch(allowance -> allowance.client().isAwaited());
    }

    /** Ends the request with the slowest client, once that has been awaited for long enough to be called slow. */
    public synchronized void evictSlowestClient() {
        open.stream()
                .map(Allowance::client)
                .filter(ClientPace::isAwaited)
                .min(Comparator.comparingDouble(ClientPace::bytesPerNano))
                .filter(ClientPace::isSlow)
                .ifPresent(ClientPace::giveWay);
    }

    MemoryPool memory() {
        return memory;
    }

    void release(Allowance allowance) {
        open.remove(allowance);
    }

    @Override
    public void close() {
        watchdog.close();
    }
}
