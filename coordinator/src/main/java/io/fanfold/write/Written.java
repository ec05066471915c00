package io.fanfold.write;

import io.fanfold.fanout.Row;
import io.fanfold.query.plan.Output;
import java.util.List;

/** @param rows empty unless the request asked for them */
public record Written(long count, List<Output> outputs, List<Row> rows) {}
