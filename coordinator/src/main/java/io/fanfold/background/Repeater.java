package io.fanfold.background;

import io.fanfold.error.FanfoldException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a task on a thread of its own, again and again with a pause between. A failure is logged once, not each time. */
public final class Repeater implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Repeater.class);

    private final Semaphore wakeUps = new Semaphore(0);
    private final Thread thread;
    private volatile boolean stopped;

    private Repeater(String name, Duration pause, Runnable task) {
        thread = new Thread(() -> repeat(name, pause, task), "fanfold " + name);
        thread.setDaemon(true);
    }

    public static Repeater start(String name, Duration pause, Runnable task) {
        Repeater repeater = new Repeater(name, pause, task);
        repeater.thread.start();
        return repeater;
    }

    /** As {@link #start}, but with a pause before the first run too. */
    public static Repeater startAfterPause(String name, Duration pause, Runnable task) {
        AtomicBoolean paused = new AtomicBoolean();
        return start(name, pause, () -> {
            if (paused.getAndSet(true)) {
                task.run();
            }
        });
    }

    /** Cuts the current or the next pause short. */
    public void wake() {
        wakeUps.release();
    }

    /** Asks the thread to end, and interrupts it. */
    public void stop() {
        stopped = true;
        thread.interrupt();
    }

    /** Stops, and waits a little for the task. One that is stuck on a socket is left to its timeout. */
    @Override
    public void close() {
        stop();
        try {
            thread.join(2000);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void repeat(String name, Duration pause, Runnable task) {
        String lastFailure = "";
        while (!stopped) {
            try {
                task.run();
                lastFailure = "";
            } catch (RuntimeException e) {
                if (!stopped && !lastFailure.equals(e.toString())) {
                    if (e instanceof FanfoldException known) {
                        LOG.warn("{}: {}", name, known.describe().replace('\n', ' '));
                    } else {
                        LOG.error("{} failed", name, e);
                    }
                }
                lastFailure = e.toString();
            }
            try {
                if (wakeUps.tryAcquire(pause.toNanos(), TimeUnit.NANOSECONDS)) {
                    wakeUps.drainPermits();
                }
            } catch (InterruptedException e) {
                return;
            }
        }
    }
}
