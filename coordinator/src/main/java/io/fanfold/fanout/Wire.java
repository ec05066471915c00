package io.fanfold.fanout;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Iterator;
import java.util.List;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * The sockets of the pools, which let one thread keep statements running on many databases.
 *
 * <p>JDBC has no call that sends a statement without waiting for its answer, and a thread for each shard would cost
 * two context switches a statement. So when the driver has sent a statement and is about to wait, the socket first
 * starts the next database's statement, on the same stack. The answers are then read as the stack unwinds. The socket
 * also counts what it reads against the request's memory.
 */
public final class Wire extends SocketFactory {
    private static final ThreadLocal<Turn> TURN = ThreadLocal.withInitial(Turn::new);
    /** Each level takes some twenty stack frames. */
    private static final int DEEPEST_NESTING = 128;

    private static final class Turn {
        @Nullable
        Runnable beforeWaiting;

        @Nullable
        Allowance payer;
    }

    /** Runs the tasks so that their waits overlap. They must not throw. */
    static void overlap(List<Runnable> tasks, Allowance payer) {
        Turn turn = TURN.get();
        Allowance outerPayer = turn.payer;
        turn.payer = payer;
        try {
            for (int from = 0; from < tasks.size(); from += DEEPEST_NESTING) {
                nest(
                        turn,
                        tasks.subList(from, Math.min(tasks.size(), from + DEEPEST_NESTING))
                                .iterator());
            }
        } finally {
            turn.payer = outerPayer;
            turn.beforeWaiting = null;
        }
    }

    private static void nest(Turn turn, Iterator<Runnable> tasks) {
        // A task that never reads from its socket leaves the rest to this loop.
        while (tasks.hasNext()) {
            Runnable task = tasks.next();
            turn.beforeWaiting = () -> nest(turn, tasks);
            task.run();
        }
    }

    @Override
    public Socket createSocket() {
        return new Socket() {
            @Override
            public InputStream getInputStream() throws IOException {
                return new Input(super.getInputStream());
            }
        };
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return createSocket(InetAddress.getByName(host), port);
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        Socket socket = createSocket();
        socket.connect(new InetSocketAddress(host, port));
        return socket;
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
        throw new UnsupportedOperationException("The driver connects its own sockets");
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
        throw new UnsupportedOperationException("The driver connects its own sockets");
    }

    private static final class Input extends FilterInputStream {
        Input(InputStream socket) {
            super(socket);
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            Turn turn = TURN.get();
            Runnable others = turn.beforeWaiting;
            if (others != null) {
                turn.beforeWaiting = null;
                others.run();
            }
            int count = in.read(buffer, offset, length);
            if (turn.payer != null && !turn.payer.tryCharge(count)) {
                throw new IOException("The request has no memory left");
            }
            return count;
        }
    }
}
