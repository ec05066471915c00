package io.fanfold.schema;

import java.util.List;

/** {@code columns} name the row of table {@code target} that has those values in {@code targetColumns}. */
public record ForeignKey(String name, List<String> columns, String target, List<String> targetColumns) {}
