package io.fanfold.http;

import io.fanfold.background.Repeater;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.io.AbstractEndPoint;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.ssl.SslConnection;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.internal.HttpConnection;
import org.jspecify.annotations.Nullable;

/**
 * Watches the clients' connections. It closes those whose URL and headers come too slowly or take too much memory, and
 * the idle ones of a server that is stopping.
 */
final class Connections implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofMillis(50);
    private static final Duration WRITE_RETRY = Duration.ofMillis(200);
    /** Time for a request that is on its way when the server begins to stop. */
    private static final Duration STOP_GRACE = Duration.ofSeconds(1);
    /** Parsed headers can take twenty times their size. */
    private static final int HEAP_PER_HEAD_BYTE = 64;

    private final ServerConnector connector;
    private final Duration timeout;
    private final Repeater watcher;
    private long lastServingNanos = System.nanoTime();

    private record Head(EndPoint socket, int bytes, long ageNanos) {}

    Connections(ServerConnector connector, Duration timeout) {
        this.connector = connector;
        this.timeout = timeout;
        watcher = Repeater.start("connections", INTERVAL, this::watch);
    }

    @Override
    public void close() {
        watcher.close();
    }

    private void watch() {
        long now = System.nanoTime();
        if (!connector.isShutdown()) {
            lastServingNanos = now;
        }
        List<Head> unfinished = new ArrayList<>();
        for (EndPoint socket : connector.getConnectedEndPoints()) {
            retryWrite(socket);
            if (!socket.isFillInterested()) {
                continue;
            }
            HttpConnection http = http(socket);
            HttpParser parser = http == null ? null : http.getParser();
            if (parser == null || parser.isStart() || parser.isTerminated()) {
                if (now - lastServingNanos > STOP_GRACE.toNanos()) {
                    socket.close();
                }
            } else if (parser.inHeaderState()) {
                unfinished.add(new Head(socket, parser.getHeaderLength(), now - parser.getBeginNanoTime()));
            }
        }
        unfinished.sort(Comparator.comparingLong(Head::ageNanos));
        long room = Runtime.getRuntime().maxMemory() / HEAP_PER_HEAD_BYTE;
        for (Head head : unfinished) {
            room -= head.bytes();
            if (room < 0 || head.ageNanos() > timeout.toNanos()) {
                head.socket().close();
            }
        }
    }

    /**
     * The kernel calls a socket writable only when a third of its megabytes are free, until when a slow reader looks
     * stalled. A write succeeds as soon as any room is.
     */
    private static void retryWrite(EndPoint socket) {
        if (socket instanceof AbstractEndPoint open
                && open.getIdleFor() > WRITE_RETRY.toMillis()
                && open.getWriteFlusher().isPending()) {
            open.getWriteFlusher().completeWrite();
        }
    }

    private static @Nullable HttpConnection http(EndPoint socket) {
        Connection connection = socket.getConnection() instanceof SslConnection tls
                ? tls.getSslEndPoint().getConnection()
                : socket.getConnection();
        return connection instanceof HttpConnection http ? http : null;
    }
}
