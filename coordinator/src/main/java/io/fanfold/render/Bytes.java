package io.fanfold.render;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** A growing buffer, without the locking of {@link ByteArrayOutputStream}. */
public final class Bytes {
    private byte[] data;
    private int size;

    public Bytes(int capacity) {
        data = new byte[capacity];
    }

    public int size() {
        return size;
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

    private void reserve(int more) {
        if (more > data.length - size) {
            data = Arrays.copyOf(data, Math.max(size + more, 2 * data.length));
        }
    }
}
