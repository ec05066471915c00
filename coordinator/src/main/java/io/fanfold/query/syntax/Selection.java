package io.fanfold.query.syntax;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One item of {@code select}. */
public sealed interface Selection {
    enum Aggregate {
        COUNT,
        SUM,
        AVG,
        MIN,
        MAX
    }

    record Star() implements Selection {}

    /**
     * @param field null for {@code count()}
     * @param resultCast a cast of the aggregate's result
     */
    record Value(
            @Nullable String alias,
            @Nullable Field field,
            @Nullable String cast,
            @Nullable Aggregate aggregate,
            @Nullable String resultCast)
            implements Selection {
        public String outputName() {
            if (alias != null) {
                return alias;
            }
            return aggregate != null
                    ? aggregate.name().toLowerCase(Locale.ROOT)
                    : requireNonNull(field).outputName();
        }
    }

    /** @param inner whether rows with nothing to embed are left out */
    record Embed(
            @Nullable String alias, String target, @Nullable String hint, boolean inner, List<Selection> items)
            implements Selection {
        public String outputName() {
            return alias == null ? target : alias;
        }

        /** Whether it selects no field at any depth, and so serves only to filter or order. */
        public boolean isEmpty() {
            return items.stream().allMatch(item -> item instanceof Embed embed && embed.isEmpty());
        }
    }
}
