package io.fanfold.render;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fanfold.fanout.Allowance;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** A buffer without the locking of {@link ByteArrayOutputStream}. When it is full it grows, or else empties itself. */
public final class Bytes {
    private static final int LARGEST_WRITE = 64 << 10;

    private final @Nullable OutputStream sink;
    private final LongConsumer onGrowth;
    private byte[] data;
    private int size;
    private long flushed;

    public Bytes(int capacity) {
        this(capacity, null, more -> {});
    }

    private Bytes(int capacity, @Nullable OutputStream sink, LongConsumer onGrowth) {
        data = new byte[capacity];
        this.sink = sink;
        this.onGrowth = onGrowth;
    }

    /** A buffer that stays small however much is added. Adding to it can throw {@link UncheckedIOException}. */
    public static Bytes into(OutputStream sink) {
        return new Bytes(4096, sink, more -> {});
    }

    /** A buffer for the answer to a write, which counts against its memory: rows can grow sixfold as they are rendered. */
    public static Bytes chargedTo(Allowance write) {
        // Half, because the pool leaves room for more copies of each byte than growing and toArray make.
        return new Bytes(1024, null, more -> write.chargeAnswer(more / 2));
    }

    /** How many bytes have gone to the sink. */
    public long flushed() {
        return flushed;
    }

    public Bytes add(int oneByte) {
        reserve(1);
        data[size++] = (byte) oneByte;
        return this;
    }

    public Bytes add(byte[] bytes) {
        return add(bytes, 0, bytes.length);
    }

    public Bytes add(byte[] bytes, int from, int to) {
        if (sink != null && to - from > LARGEST_WRITE) {
            for (int start = from; start < to; start += LARGEST_WRITE) {
                add(bytes, start, Math.min(to, start + LARGEST_WRITE));
            }
            return this;
        }
        reserve(to - from);
        System.arraycopy(bytes, from, data, size, to - from);
        size += to - from;
        return this;
    }

    public Bytes add(String text) {
        return add(text.getBytes(UTF_8));
    }

    /** A number that is not negative, in decimal. */
    public Bytes addNumber(long number) {
        int digits = 1;
        for (long bound = 10; digits < 19 && number >= bound; bound *= 10) {
            digits++;
        }
        reserve(digits);
        long rest = number;
        for (int i = size + digits - 1; i >= size; i--, rest /= 10) {
            data[i] = (byte) ('0' + rest % 10);
        }
        size += digits;
        return this;
    }

    public byte[] toArray() {
        return Arrays.copyOf(data, size);
    }

    /** Writes the content out, and empties the buffer. */
    public void drainTo(OutputStream stream) throws IOException {
        stream.write(data, 0, size);
        size = 0;
    }

    /** Writes the rest to the sink. */
    public void flush() {
        flushed += size;
        try {
            drainTo(requireNonNull(sink));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void reserve(int more) {
        if (more > data.length - size) {
            makeRoom(more);
        }
    }

    private void makeRoom(int more) {
        if (sink != null && size + more > LARGEST_WRITE && size > LARGEST_WRITE / 2) {
            flush();
        }
        if (more > data.length - size) {
            int capacity = Math.max(size + more, 2 * data.length);
            onGrowth.accept(capacity - data.length);
            data = Arrays.copyOf(data, capacity);
        }
    }
}
