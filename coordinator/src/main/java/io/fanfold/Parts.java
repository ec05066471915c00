package io.fanfold;

import io.fanfold.fanout.Allowances;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The parts of a process, closed in the reverse of the order in which they were made. */
final class Parts implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Parts.class);
    /** Rows take several times their size on the wire once they are parsed and rendered. */
    private static final int HEAP_PER_ROW_BYTE = 6;

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();

    synchronized <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    Allowances allowances(Duration timeout) {
        return own(new Allowances(timeout, Runtime.getRuntime().maxMemory() / HEAP_PER_ROW_BYTE));
    }

    @Override
    public synchronized void close() {
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("A part did not close cleanly", e);
            }
        }
    }
}
