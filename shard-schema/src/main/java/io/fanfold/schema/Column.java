package io.fanfold.schema;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * @param nullable whether a row may have a null in it, as an old one may under {@code NOT NULL NOT VALID}
 * @param defaultSql the expression that fills the column when an insert leaves it out
 * @param sequence the sequence behind that default, as it is written in SQL
 * @param generated whether the column is computed from others and cannot be written
 * @param alwaysIdentity whether it is {@code GENERATED ALWAYS AS IDENTITY}
 * @param indexed whether a B-tree index has it as a key
 * @param mayDangle whether it is in a foreign key that is {@code NOT VALID} or {@code NOT ENFORCED}
 * @param embeddingFunctions the functions from its row to rows, which in PostgREST replace a join on it of their name
 */
public record Column(
        String name,
        ColumnType type,
        boolean nullable,
        @Nullable String defaultSql,
        @Nullable String sequence,
        boolean generated,
        boolean alwaysIdentity,
        boolean indexed,
        boolean mayDangle,
        List<String> embeddingFunctions) {}
