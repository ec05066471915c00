package io.fanfold.query.merge;

import io.fanfold.fanout.Row;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.plan.SortKey;
import java.util.Comparator;
import java.util.Optional;

/** Compares rows by their keys, for the types whose order in PostgreSQL is certain. */
public final class KeyOrder implements Comparator<Row> {
    private final Part[] parts;

    private record Part(int column, Comparator<byte[]> values, boolean descending, boolean nullsFirst) {}

    private KeyOrder(Part[] parts) {
        this.parts = parts;
    }

    /** Empty if only PostgreSQL can compare one of the keys. */
    public static Optional<Comparator<Row>> of(ReadPlan plan) {
        Part[] parts = new Part[plan.keys().size()];
        for (int i = 0; i < parts.length; i++) {
            SortKey key = plan.keys().get(i);
            Optional<Comparator<byte[]>> values = ValueOrder.of(key.value().type());
            if (values.isEmpty()) {
                return Optional.empty();
            }
            parts[i] = new Part(plan.keyColumn(i), values.get(), key.descending(), key.nullsFirst());
        }
        return Optional.of(new KeyOrder(parts));
    }

    @Override
    public int compare(Row left, Row right) {
        for (Part part : parts) {
            byte[] a = left.field(part.column());
            byte[] b = right.field(part.column());
            int result;
            if (a == null || b == null) {
                result = Boolean.compare(a == null, b == null) * (part.nullsFirst() ? -1 : 1);
            } else {
                result = part.descending()
                        ? part.values().compare(b, a)
                        : part.values().compare(a, b);
            }
            if (result != 0) {
                return result;
            }
        }
        return 0;
    }
}
