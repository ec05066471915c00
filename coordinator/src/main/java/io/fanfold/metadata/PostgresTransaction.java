package io.fanfold.metadata;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.ByteArrayUtil;
import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Reads in a snapshot and buffers its writes. One call then checks that what it read still stands, and writes. */
final class PostgresTransaction implements MetadataTransaction, AutoCloseable {
    private static final Keys KEYS = new Keys(new Subspace(Tuple.from("fanfold")));
    private static final String READ =
            "SELECT key, value, version FROM _fanfold.metadata WHERE key >= ? AND key < ? ORDER BY key";
    private static final byte VERSIONSTAMP_TYPE_CODE = 0x33;

    private final Session session;
    private final UUID storeId;
    private final PostgresListener listener;
    private final long signalsAtStart;
    private final List<Seen> seen = new ArrayList<>();
    private final List<Write> writes = new ArrayList<>();
    private boolean inSnapshot;

    private enum Operation {
        SET,
        CLEAR,
        INCREMENT,
        APPEND,
        STAMP
    }

    private record Write(Operation operation, byte[] key, byte[] operand, Span touched) {}

    private record Stored(KeyValue pair, long version) {}

    /** Any change in a span alters its count or raises its newest version. */
    private record Seen(byte[] begin, byte[] end, long count, long newestVersion) {}

    PostgresTransaction(Session session, UUID storeId, PostgresListener listener) {
        this.session = session;
        this.storeId = storeId;
        this.listener = listener;
        signalsAtStart = listener.signals();
    }

    @Override
    public Keys keys() {
        return KEYS;
    }

    @Override
    public List<List<KeyValue>> readAll(List<Span> spans) {
        StringJoiner sql = new StringJoiner("; ");
        List<Object> parameters = new ArrayList<>();
        if (!inSnapshot) {
            sql.add("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
        }
        inSnapshot = true;
        sql.add("SELECT WHERE NOT _fanfold.check_store(?, false)");
        parameters.add(storeId);
        for (Span span : spans) {
            if (writes.stream().anyMatch(write -> write.touched().overlaps(span))) {
                throw new IllegalStateException("A transaction must not read what it has written");
            }
            sql.add(READ + (span.reverse() ? " DESC" : "") + " LIMIT ?");
            parameters.addAll(List.of(span.begin(), span.end(), span.limit()));
        }
        List<List<Stored>> results = session.results(
                sql.toString(),
                row -> new Stored(new KeyValue(row.getBytes(1), row.getBytes(2)), row.getLong(3)),
                parameters.toArray());
        List<List<KeyValue>> pairs = new ArrayList<>();
        for (int i = 0; i < spans.size(); i++) {
            remember(spans.get(i), results.get(i + 1));
            pairs.add(results.get(i + 1).stream().map(Stored::pair).toList());
        }
        return pairs;
    }

    @Override
    public void set(byte[] key, byte[] value) {
        writes.add(new Write(Operation.SET, key, value, Span.key(key)));
    }

    @Override
    public void clear(Span span) {
        writes.add(new Write(Operation.CLEAR, span.begin(), span.end(), span));
    }

    @Override
    public void increment(byte[] key) {
        writes.add(new Write(Operation.INCREMENT, key, new byte[0], Span.key(key)));
    }

    @Override
    public void append(Subspace subspace, byte[] value) {
        byte[] prefix = ByteArrayUtil.join(subspace.getKey(), new byte[] {VERSIONSTAMP_TYPE_CODE});
        writes.add(new Write(Operation.APPEND, prefix, value, Span.of(subspace)));
    }

    @Override
    public void stamp(byte[] key) {
        writes.add(new Write(Operation.STAMP, key, new byte[0], Span.key(key)));
    }

    @Override
    public CompletableFuture<Void> watch(byte[] key) {
        return listener.afterSignal(signalsAtStart);
    }

    /** False after a conflict. */
    boolean commit() {
        endSnapshot();
        return writes.isEmpty()
                || session.test(
                        "SELECT _fanfold.commit_metadata(?, ?, ?, ?, ?, ?, ?, ?)",
                        storeId,
                        seen.stream().map(Seen::begin).toArray(byte[][]::new),
                        seen.stream().map(Seen::end).toArray(byte[][]::new),
                        seen.stream().mapToLong(Seen::count).toArray(),
                        seen.stream().mapToLong(Seen::newestVersion).toArray(),
                        Quote.array(writes.stream()
                                .map(write -> write.operation().name())
                                .toList()),
                        writes.stream().map(Write::key).toArray(byte[][]::new),
                        writes.stream().map(Write::operand).toArray(byte[][]::new));
    }

    @Override
    public void close() {
        try (session) {
            endSnapshot();
        }
    }

    private void endSnapshot() {
        if (inSnapshot) {
            inSnapshot = false;
            session.execute("ROLLBACK");
        }
    }

    private void remember(Span span, List<Stored> rows) {
        if (span.snapshot()) {
            return;
        }
        Span read = span;
        if (rows.size() == span.limit()) {
            byte[] last = rows.get(rows.size() - 1).pair().getKey();
            read = span.reverse() ? Span.between(last, span.end()) : span.through(last);
        }
        seen.add(new Seen(
                read.begin(),
                read.end(),
                rows.size(),
                rows.stream().mapToLong(Stored::version).max().orElse(0)));
    }
}
