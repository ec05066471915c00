package io.fanfold.export;

import io.fanfold.background.Repeater;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowances;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.Ticks;
import io.fanfold.metadata.Watches;
import io.fanfold.topology.Topology;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.LoggerFactory;

/** Takes jobs from the queue, also those whose worker has stopped renewing their token, and clears old ones away. */
public final class ExportWorker implements AutoCloseable {
    /** Two, so that a small job need not wait for a large one. */
    private static final int SLOTS = 2;

    private static final Duration POLL = Duration.ofSeconds(1);
    private static final Duration SILENCE_UNTIL_TAKEOVER = Duration.ofSeconds(8);
    private static final int MOST_ATTEMPTS = 3;

    private final MetadataStore store;
    private final Topology topology;
    private final Allowances allowances;
    private final ExportFolder folder;
    private final Semaphore slots = new Semaphore(SLOTS);
    private final Set<ExportRun> runs = ConcurrentHashMap.newKeySet();
    private final Repeater dispatcher;
    private final Repeater sweeper;
    /** When this worker first saw each token. */
    private Map<ExportQueue.Open, Long> seenNanos = new HashMap<>();

    private record Poll(List<ExportQueue.Open> open, CompletableFuture<Void> signal) {}

    public ExportWorker(MetadataStore store, Topology topology, Allowances allowances, ExportFolder folder) {
        this.store = store;
        this.topology = topology;
        this.allowances = allowances;
        this.folder = folder;
        sweeper = Repeater.start("export sweeper", Duration.ofMinutes(5), () -> {
            for (boolean more = true; more; ) {
                more = store.run(ExportQueue::expire);
            }
            folder.sweep(store);
        });
        dispatcher = Repeater.start("export worker", Duration.ofMillis(200), () -> {
            while (!Thread.currentThread().isInterrupted()) {
                dispatch();
            }
        });
    }

    /** Gives the running jobs back to the queue. */
    @Override
    public void close() {
        dispatcher.close();
        sweeper.close();
        runs.forEach(ExportRun::giveUp);
        awaitSlots(SLOTS, MetadataStore.TIMEOUT);
    }

    private void dispatch() {
        if (!awaitSlots(1, POLL)) {
            return;
        }
        Poll poll = store.run(transaction -> new Poll(
                ExportQueue.open(transaction),
                transaction.watch(transaction.keys().exportSignal())));
        try {
            long now = System.nanoTime();
            Map<ExportQueue.Open, Long> before = seenNanos;
            seenNanos = poll.open().stream()
                    .collect(Collectors.toMap(open -> open, open -> before.getOrDefault(open, now)));
            Optional<ExportQueue.Open> free = poll.open().stream()
                    .filter(open -> open.token().isEmpty()
                            || now - seenNanos.getOrDefault(open, now) > SILENCE_UNTIL_TAKEOVER.toNanos())
                    .findFirst();
            if (free.isPresent()) {
                claim(free.get()).ifPresent(this::start);
            } else {
                Watches.await(poll.signal(), POLL.toNanos());
            }
        } finally {
            poll.signal().cancel(true);
        }
    }

    private Optional<Job> claim(ExportQueue.Open open) {
        UUID claim = UUID.randomUUID();
        return store.run(transaction -> ExportQueue.find(transaction, open.id()).map(job -> {
                    if (job.isHeldBy(claim) || !ExportQueue.hasToken(transaction, job, open.token())) {
                        return job;
                    }
                    return ExportQueue.save(
                            transaction,
                            job.attempts() < MOST_ATTEMPTS
                                    ? job.claimedBy(claim)
                                    : job.ended(
                                            Job.State.FAILED,
                                            "Its worker died " + MOST_ATTEMPTS + " times",
                                            Ticks.now(transaction)));
                }))
                .filter(job -> job.isHeldBy(claim));
    }

    private void start(Job job) {
        ExportRun run = new ExportRun(store, folder, job, allowances);
        slots.acquireUninterruptibly();
        runs.add(run);
        Thread thread = new Thread(
                () -> {
                    try {
                        run.run(topology);
                    } catch (FanfoldException e) {
                        LoggerFactory.getLogger(ExportWorker.class)
                                .warn("Export {} will be done again: {}", job.id(), e.getMessage());
                    } finally {
                        runs.remove(run);
                        slots.release();
                    }
                    if (job.attempts() > 1) {
                        sweeper.wake();
                    }
                },
                "fanfold export " + job.id());
        thread.setDaemon(true);
        thread.start();
    }

    private boolean awaitSlots(int count, Duration patience) {
        try {
            boolean free = slots.tryAcquire(count, patience.toNanos(), TimeUnit.NANOSECONDS);
            slots.release(free ? count : 0);
            return free;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
