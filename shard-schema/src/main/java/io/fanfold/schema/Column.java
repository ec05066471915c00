package io.fanfold.schema;

import org.jspecify.annotations.Nullable;

/**
 * @param defaultSql the expression that fills the column when an insert leaves it out
 * @param sequence the sequence behind that default, as it is written in SQL
 * @param generated whether the column is computed from others and cannot be written
 * @param alwaysIdentity whether it is {@code GENERATED ALWAYS AS IDENTITY}
 * @param indexed whether a B-tree index has it as a key
 */
public record Column(
        String name,
        ColumnType type,
        boolean nullable,
        @Nullable String defaultSql,
        @Nullable String sequence,
        boolean generated,
        boolean alwaysIdentity,
        boolean indexed) {}
