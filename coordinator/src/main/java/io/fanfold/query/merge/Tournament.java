package io.fanfold.query.merge;

import io.fanfold.fanout.Row;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/** A k-way merge by a tree of winners: each row costs one comparison for each level. */
public final class Tournament implements Iterator<Row> {
    private final List<? extends Iterator<Row>> sources;
    private final Comparator<Row> order;
    private final @Nullable Row[] heads;
    /** Node {@code n} holds the source that wins among its children {@code 2n} and {@code 2n + 1}. */
    private final int[] winners;
    /** The winner's next row is read only when it is needed, by when the caller has let go of the one before. */
    private boolean winnerTaken;

    public Tournament(List<? extends Iterator<Row>> sources, Comparator<Row> order) {
        this.sources = sources;
        this.order = order;
        int count = sources.size();
        heads = new Row[count];
        winners = new int[2 * count];
        for (int source = 0; source < count; source++) {
            advance(source);
            winners[count + source] = source;
        }
        for (int node = count - 1; node > 0; node--) {
            play(node);
        }
    }

    @Override
    public boolean hasNext() {
        if (winnerTaken) {
            winnerTaken = false;
            int source = winners[1];
            advance(source);
            for (int node = (heads.length + source) / 2; node > 0; node /= 2) {
                play(node);
            }
        }
        return heads.length > 0 && heads[winners[1]] != null;
    }

    @Override
    public Row next() {
        Row row = hasNext() ? heads[winners[1]] : null;
        if (row == null) {
            throw new NoSuchElementException();
        }
        heads[winners[1]] = null;
        winnerTaken = true;
        return row;
    }

    private void advance(int source) {
        Iterator<Row> rows = sources.get(source);
        heads[source] = rows.hasNext() ? rows.next() : null;
    }

    private void play(int node) {
        Row left = heads[winners[2 * node]];
        Row right = heads[winners[2 * node + 1]];
        winners[node] =
                winners[right == null || (left != null && order.compare(left, right) <= 0) ? 2 * node : 2 * node + 1];
    }
}
