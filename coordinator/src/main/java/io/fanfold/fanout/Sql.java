package io.fanfold.fanout;

import static io.fanfold.database.Quote.literal;

import io.fanfold.database.Quote;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PGobject;

/** SQL text with values. A value is bound to the statement, or else written into it as a quoted constant. */
public final class Sql {
    private final StringBuilder text = new StringBuilder();
    private final List<Bound> bound = new ArrayList<>(2);

    private record Bound(int offset, String value, boolean json) {}

    public Sql() {}

    public Sql(String start) {
        text.append(start);
    }

    public Sql add(String sql) {
        text.append(sql);
        return this;
    }

    public Sql add(long number) {
        text.append(number);
        return this;
    }

    public Sql add(Sql other) {
        for (Bound value : other.bound) {
            bound.add(new Bound(text.length() + value.offset(), value.value(), value.json()));
        }
        text.append(other.text);
        return this;
    }

    public Sql join(String separator, List<Sql> parts) {
        for (int i = 0; i < parts.size(); i++) {
            add(i == 0 ? "" : separator).add(parts.get(i));
        }
        return this;
    }

    /** An untyped parameter. One cached plan then serves every value. */
    public Sql bind(String value) {
        bound.add(new Bound(text.length(), Quote.withoutNul(value), false));
        return add("?");
    }

    /**
     * A parameter of the type {@code json}. The driver describes a statement that has untyped ones, and from then on
     * gives it a round trip of its own if its rows have no fixed size.
     */
    public Sql bindJson(String value) {
        bound.add(new Bound(text.length(), Quote.withoutNul(value), true));
        return add("?");
    }

    /** An untyped constant. The plan is then made for this very value. */
    public Sql constant(String value) {
        return add(literal(value));
    }

    public boolean isEmpty() {
        return text.isEmpty();
    }

    /** The statement with every value as a constant, as {@code COPY} needs it and as people read it. */
    public String inline() {
        StringBuilder inlined = new StringBuilder();
        int from = 0;
        for (Bound value : bound) {
            inlined.append(text, from, value.offset()).append(literal(value.value()));
            from = value.offset() + 1;
        }
        return inlined.append(text, from, text.length()).toString();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Sql sql && text.compareTo(sql.text) == 0 && bound.equals(sql.bound);
    }

    @Override
    public int hashCode() {
        return text.toString().hashCode();
    }

    String prepared() {
        return text.toString();
    }

    Object[] parameters() {
        Object[] values = new Object[bound.size()];
        Arrays.setAll(
                values,
                i -> bound.get(i).json()
                        ? json(bound.get(i).value())
                        : bound.get(i).value());
        return values;
    }

    private static PGobject json(String text) {
        PGobject json = new PGobject();
        json.setType("json");
        try {
            json.setValue(text);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        return json;
    }
}
