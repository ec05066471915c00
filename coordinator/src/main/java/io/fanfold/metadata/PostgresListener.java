package io.fanfold.metadata;

import io.fanfold.background.Repeater;
import io.fanfold.database.Database;
import io.fanfold.database.Session;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Turns notifications into watches. A new connection counts as a signal, because one may have been missed before it. */
final class PostgresListener implements AutoCloseable {
    private static final Duration QUIET = Duration.ofSeconds(2);

    private final Database database;
    private final Set<CompletableFuture<Void>> watches = new HashSet<>();
    private long signals;
    private @Nullable Repeater listening;
    private volatile @Nullable Session session;

    PostgresListener(Database database) {
        this.database = database;
    }

    synchronized long signals() {
        return signals;
    }

    /** Completes once there have been more signals than {@code seen}. */
    synchronized CompletableFuture<Void> afterSignal(long seen) {
        if (listening == null) {
            listening = Repeater.start("metadata listener", Duration.ofMillis(200), this::listen);
        }
        CompletableFuture<Void> watch = new CompletableFuture<>();
        if (signals > seen) {
            watch.complete(null);
        } else {
            watches.removeIf(CompletableFuture::isDone);
            watches.add(watch);
        }
        return watch;
    }

    @Override
    public void close() {
        Repeater started;
        synchronized (this) {
            started = listening;
        }
        if (started != null) {
            started.stop();
            Optional.ofNullable(session).ifPresent(Session::abort);
            started.close();
        }
    }

    private void listen() {
        try (Session connected = database.connect(MetadataStore.TIMEOUT)) {
            session = connected;
            connected.execute("LISTEN fanfold_metadata");
            signal();
            while (!Thread.currentThread().isInterrupted()) {
                if (connected.awaitNotification(QUIET)) {
                    signal();
                }
            }
        }
    }

    private synchronized void signal() {
        signals++;
        watches.forEach(watch -> watch.complete(null));
        watches.clear();
    }
}
