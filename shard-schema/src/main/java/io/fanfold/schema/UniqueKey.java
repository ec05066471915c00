package io.fanfold.schema;

import java.util.List;

/**
 * A unique index or an exclusion constraint.
 *
 * @param columns the plain columns in which two rows must be equal to collide
 * @param total whether those columns alone identify a row: no expression, predicate or other operator takes part
 */
public record UniqueKey(String name, List<String> columns, boolean total, boolean nullsCollide, boolean deferrable) {}
