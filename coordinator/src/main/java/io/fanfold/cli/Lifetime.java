package io.fanfold.cli;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** What a long-running command has started. It is closed, newest first, on a signal or on a failure to start. */
final class Lifetime {
    private final Deque<Runnable> closers = new ConcurrentLinkedDeque<>();

    private Lifetime() {}

    /** Starts things, and then waits for the JVM to end. */
    static void run(Consumer<Lifetime> start) {
        Lifetime lifetime = new Lifetime();
        Runtime.getRuntime().addShutdownHook(new Thread(lifetime::close, "fanfold shutdown"));
        try {
            start.accept(lifetime);
            new CountDownLatch(1).await();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            lifetime.close();
        }
    }

    void atEnd(Runnable closer) {
        closers.push(closer);
    }

    private synchronized void close() {
        for (Runnable closer = closers.poll(); closer != null; closer = closers.poll()) {
            closer.run();
        }
    }
}
