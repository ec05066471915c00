package io.fanfold.metadata;

import com.apple.foundationdb.subspace.Subspace;
import java.util.Arrays;

/** The keys from {@code begin} up to but not including {@code end}, and how to read them. */
public record Span(byte[] begin, byte[] end, int limit, boolean reverse, boolean snapshot) {
    public static Span between(byte[] begin, byte[] end) {
        return new Span(begin, end, Integer.MAX_VALUE, false, false);
    }

    public static Span key(byte[] key) {
        return between(key, successor(key));
    }

    public static Span of(Subspace subspace) {
        return between(subspace.range().begin, subspace.range().end);
    }

    public Span after(byte[] key) {
        return new Span(successor(key), end, limit, reverse, snapshot);
    }

    public Span through(byte[] key) {
        return new Span(begin, successor(key), limit, reverse, snapshot);
    }

    public Span first(int count) {
        return new Span(begin, end, count, false, snapshot);
    }

    public Span last(int count) {
        return new Span(begin, end, count, true, snapshot);
    }

    public Span withoutConflicts() {
        return new Span(begin, end, limit, reverse, true);
    }

    boolean overlaps(Span other) {
        return Arrays.compareUnsigned(begin, other.end) < 0 && Arrays.compareUnsigned(other.begin, end) < 0;
    }

    private static byte[] successor(byte[] key) {
        return Arrays.copyOf(key, key.length + 1);
    }
}
