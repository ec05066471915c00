package io.fanfold.http;

import java.io.IOException;
import java.io.OutputStream;

/** A response's body, on which each write counts as a wait for the client. */
final class ClientOutput extends OutputStream {
    /** A write of this size shows a slow client's progress, and needs no large buffer outside the heap. */
    private static final int SLICE = 64 << 10;

    private final Exchange exchange;
    private final OutputStream target;

    ClientOutput(Exchange exchange, OutputStream target) {
        this.exchange = exchange;
        this.target = target;
    }

    @Override
    public void write(int oneByte) throws IOException {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int done = 0; done < length; done += SLICE) {
            int from = offset + done;
            int count = Math.min(SLICE, length - done);
            exchange.awaitClient(exchange.allowance().time(), () -> {
                target.write(bytes, from, count);
                return count;
            });
        }
    }

    @Override
    public void flush() throws IOException {
        exchange.awaitClient(exchange.allowance().time(), () -> {
            target.flush();
            return 0;
        });
    }
}
