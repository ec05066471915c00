package io.fanfold.query.merge;

import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Row;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;

/**
 * Merges long streams a batch at a time, for a {@link Merge} that needs all its candidates at once. A merged batch is
 * certain up to the last buffered row of a stream that has more; the buffers are topped up there.
 */
public final class BatchedMerge implements Iterator<Row> {
    private static final int BATCH_ROWS = 8192;
    private static final int BATCH_BYTES = 1 << 20;

    private final List<? extends Iterator<Row>> sources;
    private final Merge merge;
    private final List<Deque<Row>> buffers = new ArrayList<>();
    private final boolean[] ended;
    private Iterator<Row> batch = Collections.emptyIterator();

    public BatchedMerge(List<? extends Iterator<Row>> sources, Allowance allowance, Merge merge) {
        allowance.charge(BATCH_BYTES);
        this.sources = sources;
        this.merge = merge;
        ended = new boolean[sources.size()];
        sources.forEach(source -> buffers.add(new ArrayDeque<>()));
    }

    @Override
    public boolean hasNext() {
        if (!batch.hasNext()) {
            batch = Collections.emptyIterator();
            List<List<Row>> runs = new ArrayList<>();
            for (int source = 0; source < sources.size(); source++) {
                runs.add(topUp(source));
            }
            batch = merge.of(runs);
        }
        return batch.hasNext();
    }

    @Override
    public Row next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        Row row = batch.next();
        Deque<Row> buffer = buffers.get(row.source());
        buffer.removeFirst();
        if (buffer.isEmpty() && !ended[row.source()]) {
            batch = Collections.emptyIterator();
        }
        return row;
    }

    private List<Row> topUp(int source) {
        Deque<Row> buffer = buffers.get(source);
        long bytes = buffer.stream().mapToLong(Row::bytes).sum();
        while (buffer.size() <= BATCH_ROWS / sources.size() && bytes <= BATCH_BYTES / sources.size()) {
            ended[source] = !sources.get(source).hasNext();
            if (ended[source]) {
                break;
            }
            buffer.add(sources.get(source).next());
            bytes += buffer.getLast().bytes();
        }
        return List.copyOf(buffer);
    }
}
