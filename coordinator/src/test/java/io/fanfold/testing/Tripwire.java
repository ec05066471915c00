package io.fanfold.testing;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.local.Ports;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;

/** A TCP relay in front of a test's own database, which acts at the moment when a given statement passes. */
public final class Tripwire implements AutoCloseable {
    private final DatabaseUrl target;
    private final ServerSocket listener;
    private final AtomicReference<Trap> trap = new AtomicReference<>();

    /** What happens to the statement that springs the trap. */
    public enum Moment {
        /** The action runs, and then the statement goes on. */
        BEFORE,
        /** The action runs, and the statement is lost with its connection. */
        INSTEAD,
        /** The statement runs, then the action, and then the answer goes on. */
        AFTER,
        /** The statement runs, but its answer is lost with the connection. */
        ANSWER_LOST
    }

    private record Trap(String text, Moment moment, Runnable action, CompletableFuture<Void> sprung) {}

    public Tripwire(DatabaseUrl target) {
        this.target = target;
        try {
            listener = new ServerSocket(Ports.free(), 100, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        spawn(() -> {
            while (true) {
                relay(listener.accept());
            }
        });
    }

    public DatabaseUrl url() {
        return new DatabaseUrl(target.user(), "127.0.0.1", listener.getLocalPort(), target.database());
    }

    /** Acts once, on the next statement that contains {@code text}. The future completes when it has. */
    public CompletableFuture<Void> set(String text, Moment moment, Runnable action) {
        Trap next = new Trap(text, moment, action, new CompletableFuture<>());
        trap.set(next);
        return next.sprung().orTimeout(60, TimeUnit.SECONDS);
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void relay(Socket client) {
        spawn(() -> {
            Socket server;
            try {
                server = new Socket(target.host(), target.port());
            } catch (IOException e) {
                client.close();
                return;
            }
            AtomicReference<Trap> awaitingAnswer = new AtomicReference<>();
            spawn(() -> pump(
                    server,
                    client,
                    text -> Optional.ofNullable(awaitingAnswer.getAndSet(null))
                            .map(Tripwire::spring)
                            .orElse(true)));
            pump(client, server, text -> {
                Trap set = trap.get();
                if (set == null || !text.contains(set.text()) || !trap.compareAndSet(set, null)) {
                    return true;
                } else if (set.moment() == Moment.AFTER || set.moment() == Moment.ANSWER_LOST) {
                    awaitingAnswer.set(set);
                    return true;
                }
                return spring(set);
            });
        });
    }

    private static boolean spring(Trap trap) {
        trap.action().run();
        trap.sprung().complete(null);
        return trap.moment() == Moment.BEFORE || trap.moment() == Moment.AFTER;
    }

    private static void pump(Socket from, Socket to, Predicate<String> passes) throws IOException {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[65_536];
            for (int count = from.getInputStream().read(buffer);
                    count > 0 && passes.test(new String(buffer, 0, count, US_ASCII));
                    count = from.getInputStream().read(buffer)) {
                to.getOutputStream().write(buffer, 0, count);
            }
        }
    }

    private interface SocketWork {
        void run() throws IOException;
    }

    private static void spawn(SocketWork work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (IOException closed) {
                Thread.currentThread().interrupt();
            }
        });
        thread.setDaemon(true);
        thread.start();
    }
}
