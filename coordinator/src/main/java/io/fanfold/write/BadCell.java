package io.fanfold.write;

import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Lease;
import io.fanfold.fanout.Sql;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Table;
import io.fanfold.topology.View;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Finds the cell that an insert of many rows failed on, which PostgreSQL does not name. It has a database read half of
 * the rows, then half of the half that fails, and the same with the columns of the row that is left. Nothing is written.
 */
public final class BadCell {
    private static final String NOT_NULL = "23502";
    private static final String CHECK = "23514";

    private final Lease lease;
    private final BodyRows rows;
    private final boolean missingIsDefault;
    private final FanfoldException failure;
    private final @Nullable String nullColumn;

    private BadCell(Lease lease, BodyRows rows, boolean missingIsDefault, FanfoldException failure) {
        this.lease = lease;
        this.rows = rows;
        this.missingIsDefault = missingIsDefault;
        this.failure = failure;
        // An error with a context comes from a trigger's statement, and so is about another row.
        nullColumn = report(failure)
                .filter(report -> failure.code().equals(NOT_NULL) && report.getWhere() == null)
                .map(ServerErrorMessage::getColumn)
                .orElse(null);
    }

    /** The failure of a write with the row and the column at fault, or as it is if no cell is. */
    public static FanfoldException locate(
            FanfoldException failure, WriteRequest request, View view, Allowance allowance) {
        if (request.verb() != WriteRequest.Verb.INSERT || !isAboutAValue(failure)) {
            return failure;
        }
        try {
            Table table = view.catalog().table(request.table());
            BodyRows rows = request.rows(table);
            if (rows.shape() instanceof BodyRows.Objects objects && !objects.inArray()) {
                return failure;
            }
            try (Lease lease =
                    new Lease(List.of(table.sharded() ? view.standIn() : view.reference()), Lane.REQUEST, allowance)) {
                return new BadCell(lease, rows, request.missingIsDefault(), failure).search();
            }
        } catch (FanfoldException searchFailure) {
            // The client needs the cause of its write's failure more than that of the search's.
            return failure;
        }
    }

    private static boolean isAboutAValue(FanfoldException failure) {
        return report(failure)
                .filter(report -> failure.code().startsWith("22")
                        || failure.code().equals(NOT_NULL)
                        || (failure.code().equals(CHECK) && report.getDatatype() != null))
                .isPresent();
    }

    private static Optional<ServerErrorMessage> report(FanfoldException failure) {
        return failure.getCause() instanceof PSQLException cause
                ? Optional.ofNullable(cause.getServerErrorMessage())
                : Optional.empty();
    }

    private FanfoldException search() {
        List<Integer> row = first(
                IntStream.range(0, rows.size()).boxed().toList(),
                some -> fault(some, rows.columns()).isPresent());
        // JSON that PostgreSQL cannot parse fails whichever columns are read.
        List<Column> column = fault(row, List.of()).isPresent()
                ? List.of()
                : first(rows.columns(), some -> fault(row, some).isPresent());
        return fault(row, column)
                .map(fault -> {
                    int position = row.get(0);
                    int line = rows.rows().get(position).line();
                    String place = column.isEmpty()
                            ? BodyRow.name(position, line)
                            : BodyRow.cellName(position, line, column.get(0).name());
                    return new FanfoldException(
                                    fault.kind(), fault.code(), place + " is not valid: " + fault.getMessage())
                            .withDetails(fault.details())
                            .withHint(fault.hint());
                })
                .orElse(failure);
    }

    /** The first item that fails, or else the last. */
    private static <T> List<T> first(List<T> items, Predicate<List<T>> anyFails) {
        List<T> left = items;
        while (left.size() > 1) {
            List<T> half = left.subList(0, left.size() / 2);
            left = anyFails.test(half) ? half : left.subList(half.size(), left.size());
        }
        return left;
    }

    private Optional<FanfoldException> fault(List<Integer> positions, List<Column> columns) {
        Sql sql = new Sql("SELECT")
                .add(rows.from(positions, null, columns, true))
                .add(
                        columns.isEmpty()
                                ? " WHERE num_nulls(r.unread) = 2"
                                : columns.stream().map(this::isForbiddenNull).collect(joining(" OR ", " WHERE ", "")))
                .add(" LIMIT 1");
        try {
            return lease.on(lease.link(0), link -> link.query(sql)).get(0).isEmpty()
                    ? Optional.empty()
                    : Optional.of(failure);
        } catch (FanfoldException e) {
            if (e.kind() == ErrorCode.REJECTED && isAboutAValue(e)) {
                return Optional.of(e);
            }
            throw e;
        }
    }

    /** A condition that makes the column's value, and is true if that is the null which the insert failed on. */
    private String isForbiddenNull(Column column) {
        ColumnType.Domain domain = column.type().domain();
        String test = "num_nulls(" + rows.value(column) + (domain == null ? "" : "::" + domain.sql()) + ") = "
                + (column.name().equals(nullColumn) ? 1 : 2);
        boolean filled =
                column.name().equals(rows.table().idColumn()) || (missingIsDefault && column.defaultSql() != null);
        return filled ? "CASE WHEN " + BodyRows.lacks(column) + " THEN false ELSE " + test + " END" : test;
    }
}
