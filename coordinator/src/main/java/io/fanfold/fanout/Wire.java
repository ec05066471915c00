package io.fanfold.fanout;

import io.fanfold.error.FanfoldException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * The sockets of the pools, which let one thread keep statements running on many databases.
 *
 * <p>JDBC has no call that sends a statement without waiting for its answer, and a thread for each shard would cost
 * two context switches a statement. So when the driver has sent a statement and is about to wait, the socket first
 * starts the next database's statement, on the same stack. The answers are then read as the stack unwinds. The socket
 * also charges the {@link Messages} that it reads to the request's memory.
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
    static void overlap(List<Runnable> tasks) {
        Turn turn = TURN.get();
        try {
            for (int from = 0; from < tasks.size(); from += DEEPEST_NESTING) {
                nest(
                        turn,
                        tasks.subList(from, Math.min(tasks.size(), from + DEEPEST_NESTING))
                                .iterator());
            }
        } finally {
            turn.beforeWaiting = null;
        }
    }

    /** Runs the work with what it reads charged to {@code payer}. */
    static <T> T charging(@Nullable Allowance payer, Supplier<T> work) {
        Turn turn = TURN.get();
        Allowance outerPayer = turn.payer;
        turn.payer = payer;
        try {
            return work.get();
        } finally {
            turn.payer = outerPayer;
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
        return new PlainSocket();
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

    /** A socket that carries the protocol itself, until {@link TlsWire} is laid over it. */
    static final class PlainSocket extends Socket {
        private boolean encrypted;

        void encrypt() {
            encrypted = true;
        }

        @Override
        public InputStream getInputStream() throws IOException {
            return encrypted ? super.getInputStream() : new Input(super.getInputStream());
        }
    }

    static final class Input extends FilterInputStream {
        private final Messages messages = new Messages();
        private boolean begun;
        /** Whoever began a {@code COPY} pays for all of it, so that reading a row need not name the payer again. */
        private @Nullable Allowance copyPayer;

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
            int count = in.read(buffer, offset, messages.readable(length));
            // The answer to a request for TLS is one letter, and no message.
            int from = !begun && count > 0 && (buffer[offset] == 'N' || buffer[offset] == 'S') ? offset + 1 : offset;
            begun = true;
            Allowance payer = copyPayer == null ? turn.payer : copyPayer;
            long cost = messages.scan(buffer, from, offset + count, payer == null ? 0 : payer.rowWeight());
            copyPayer = messages.isCopying() ? payer : null;
            if (payer != null && cost > 0) {
                pay(payer, cost);
            }
            return count;
        }

        private static void pay(Allowance payer, long cost) throws IOException {
            // The request's other statements have no use for their rows once one has been refused.
            if (payer.refusal() != null) {
                throw new IOException("The request has no memory left");
            }
            try {
                payer.charge(cost);
            } catch (FanfoldException e) {
                throw new IOException(e);
            }
        }
    }
}
