package io.fanfold.ids;

import io.fanfold.schema.Seeds;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/** The reserved IDs of one table and seed that this coordinator has not handed out yet. */
final class Stock {
    private final Deque<Long> blocks = new ArrayDeque<>();
    private int usedOfFirst;
    private long taken;

    synchronized int size() {
        return blocks.size() * Seeds.BLOCK - usedOfFirst;
    }

    synchronized void add(long[] starts) {
        Arrays.stream(starts).forEach(blocks::add);
    }

    /** Fills as much of {@code ids[from, to)} as it can, and returns where it stopped. */
    synchronized int take(long[] ids, int from, int to) {
        int next = from;
        while (next < to && !blocks.isEmpty()) {
            long start = blocks.getFirst();
            while (next < to && usedOfFirst < Seeds.BLOCK) {
                ids[next++] = start + usedOfFirst++;
            }
            if (usedOfFirst == Seeds.BLOCK) {
                skipBlock();
            }
        }
        taken += next - from;
        return next;
    }

    synchronized void skipBlock() {
        blocks.pollFirst();
        usedOfFirst = 0;
    }

    synchronized boolean holds(long id) {
        int used = usedOfFirst;
        for (long start : blocks) {
            if (id >= start + used && id < start + Seeds.BLOCK) {
                return true;
            }
            used = 0;
        }
        return false;
    }

    /** How many IDs to keep ready: as many as have been taken, within bounds. A restart wastes them. */
    synchronized int wanted() {
        return (int) Math.min(Math.max(taken, Seeds.BLOCK), 200 * Seeds.BLOCK);
    }
}
