package io.fanfold.fanout;

import java.time.Duration;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * The memory that all requests and jobs share.
 *
 * <p>A request that finds none free waits for some. Large ones could each hold what the other waits for, so of those
 * only the oldest may wait. Small ones have a reserve besides, and may take the memory of a request with a slow client.
 */
final class MemoryPool {
    private static final Duration SMALL_WAIT = Duration.ofSeconds(1);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(10);
    /** Time for a request that was cut off to give its memory back. */
    private static final int POLLS_PER_EVICTION = 10;

    private final long size;
    private final Set<Allowance> holders;
    private final AtomicLong taken = new AtomicLong();
    private final Set<Allowance> largeWaiters = ConcurrentHashMap.newKeySet();

    MemoryPool(long size, Set<Allowance> holders) {
        this.size = size;
        this.holders = holders;
    }

    long size() {
        return size;
    }

    /** False if the memory did not come free in time. */
    boolean take(Allowance asker, long bytes) {
        boolean small = asker.reservedBytes() + bytes <= size / 16;
        return tryTake(bytes, small) || await(asker, bytes, small);
    }

    void giveBack(long bytes) {
        taken.addAndGet(-bytes);
    }

    private boolean await(Allowance asker, long bytes, boolean small) {
        long giveUpNanos = System.nanoTime() + (small ? SMALL_WAIT : asker.longestWait()).toNanos();
        if (!small) {
            largeWaiters.add(asker);
        }
        try {
            for (int polls = 0; !tryTake(bytes, small); polls++) {
                if (asker.isOver()
                        || System.nanoTime() - giveUpNanos > 0
                        || (!small && largeWaiters.stream().anyMatch(other -> other.isOlderThan(asker)))) {
                    return false;
                } else if (polls % POLLS_PER_EVICTION == 0) {
                    evict(small);
                }
                LockSupport.parkNanos(POLL_INTERVAL.toNanos());
            }
            return true;
        } finally {
            largeWaiters.remove(asker);
        }
    }

    /** Large requests spare each other until the timeout, or else none of them might ever finish. */
    private void evict(boolean forSmall) {
        holders.stream()
                .filter(holder -> holder.reservedBytes() > 0 && holder.client().isSlow())
                .filter(holder -> forSmall || holder.isPastDeadline())
                .max(Comparator.comparingLong(Allowance::reservedBytes))
                .ifPresent(holder -> holder.client().giveWay());
    }

    private boolean tryTake(long bytes, boolean small) {
        long most = small ? size + size / 8 : size;
        return taken.getAndUpdate(now -> now + bytes <= most ? now + bytes : now) + bytes <= most;
    }
}
