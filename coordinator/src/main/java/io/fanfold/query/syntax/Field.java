package io.fanfold.query.syntax;

import java.util.List;

/** A column, or a value inside it that a JSON path leads to. */
public record Field(String column, List<Step> path) {
    /** @param text whether the arrow is {@code ->>} */
    public record Step(String key, boolean index, boolean text) {}

    /** What the field is called in a row: its last key, or else its column. */
    public String outputName() {
        for (int i = path.size() - 1; i >= 0; i--) {
            if (!path.get(i).index()) {
                return path.get(i).key();
            }
        }
        return column;
    }
}
