package io.fanfold.query;

import io.fanfold.fanout.Row;
import java.util.List;
import java.util.OptionalLong;

/** @param strategy how the page was found, for {@code explain} */
public record Page(List<Row> rows, OptionalLong total, String strategy) {}
