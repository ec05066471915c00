package io.fanfold.locality;

import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What running a piece of SQL may touch, by itself or through the views and functions that it names.
 *
 * @param unreadable the functions whose code cannot be followed
 * @param calls the names of all functions called, built-in ones too
 */
record Footprint(Set<Use> uses, Set<Via> unreadable, Set<Mentions.Trait> traits, Set<String> calls) {
    /** What a table is to Fanfold. */
    enum Role {
        SHARDED,
        REFERENCE,
        /** Unmanaged, temporary, or not listed yet. */
        OTHER
    }

    /**
     * A relation. A partition stands for its table in {@code name} and {@code role}.
     *
     * @param sql its own name, as it is written in SQL
     */
    record Target(long oid, String sql, String name, Role role, char kind) {}

    /**
     * The function through which something is reached.
     *
     * @param function null for the SQL itself
     * @param vouched whether that function, or one that called it, is listed under {@code shard_local}
     */
    record Via(@Nullable String function, boolean vouched) {}

    /** @param rowKey the column by which a trigger's statement asks for just the row that fired it */
    record Use(
            Mentions.Verb verb,
            Target target,
            Via via,
            @Nullable String rowKey) {
        boolean changesRows() {
            return verb == Mentions.Verb.INSERT || verb == Mentions.Verb.WRITE;
        }
    }

    /** The uses of tables, as opposed to sequences. */
    Stream<Use> ofTables() {
        return uses.stream().filter(use -> use.target().kind() != 'S');
    }

    Stream<Target> sequences() {
        return uses.stream().filter(use -> use.verb() == Mentions.Verb.DRAW).map(Use::target);
    }

    boolean has(Mentions.Trait trait) {
        return traits.contains(trait);
    }
}
