package io.fanfold.query.syntax;

import org.jspecify.annotations.Nullable;

/** @param embed the embedded row that the field belongs to, if not the table's own */
public record OrderTerm(@Nullable String embed, Field field, boolean descending, boolean nullsFirst) {}
