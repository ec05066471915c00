package io.fanfold.query.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

public sealed interface Condition {
    /**
     * @param modifier {@code any} or {@code all}, or the language of a text search
     * @param values one value, or those of {@code in}
     */
    record Comparison(
            boolean negated,
            Field field,
            Operator operator,
            @Nullable String modifier,
            List<String> values) implements Condition {}

    record Junction(boolean negated, boolean all, List<Condition> parts) implements Condition {}
}
