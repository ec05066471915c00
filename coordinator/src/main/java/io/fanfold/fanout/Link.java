package io.fanfold.fanout;

import io.fanfold.database.Session;
import io.fanfold.database.SqlErrors;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One borrowed connection of a {@link Lease}. */
public final class Link {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    private final Node node;
    private final int index;
    private final Allowance allowance;
    private final @Nullable Allowance payer;
    private final Session session;
    private final BaseConnection driver;
    private boolean broken;
    private boolean released;
    private @Nullable CopyRows copy;

    Link(Node node, int index, Lane lane, Allowance allowance) {
        this.node = node;
        this.index = index;
        this.allowance = allowance;
        // An errand's few rows are dropped at once, and a long job may run any number of errands.
        payer = lane == Lane.ERRAND ? null : allowance;
        session = new Session(node.database().label(), node.borrow(lane, allowance));
        try {
            driver = session.connection().unwrap(BaseConnection.class);
        } catch (SQLException e) {
            throw SqlErrors.translate(session.label(), e);
        }
    }

    public Node node() {
        return node;
    }

    public int index() {
        return index;
    }

    /** The rows of each statement that returns rows. The server keeps the plans of SQL that comes often. */
    public List<List<Row>> query(Sql sql) {
        return traced(sql, () -> session.results(sql.prepared(), this::row, sql.parameters()));
    }

    /** As {@link #query}, for SQL that seldom repeats or that reads from a cursor. */
    public List<List<Row>> queryOnce(Sql sql) {
        return traced(sql, () -> session.resultsOnce(sql.inline(), this::row));
    }

    /** Starts a query whose rows the server sends as fast as they are taken. The link can do nothing else meanwhile. */
    public CopyRows stream(Sql query, int columns) {
        long start = System.nanoTime();
        copy = use(unused -> new CopyRows(this, allowance, driver, query, columns));
        note(query, -1, start);
        return copy;
    }

    /** Works with the connection itself. */
    public <T> T use(Function<Session, T> work) {
        allowance.check();
        try {
            return Wire.charging(payer, () -> work.apply(session));
        } catch (FanfoldException e) {
            throw explain(e);
        }
    }

    /** Why a statement really failed, given what the driver said. */
    FanfoldException explain(FanfoldException failure) {
        node.tally().errors().increment();
        if (failure.kind() == ErrorCode.UNREACHABLE || failure.kind() == ErrorCode.DEADLINE) {
            allowance.check();
        }
        FanfoldException refusal = allowance.refusal();
        if (failure.kind() == ErrorCode.UNREACHABLE && refusal != null) {
            return refusal;
        } else if (failure.kind() == ErrorCode.UNREACHABLE) {
            node.suspect();
        } else if (SqlErrors.isDeadlock(failure)) {
            // Its transaction is rolled back, so like one with a stale view it can simply run again.
            return ErrorCode.STALE_VIEW.error("The request keeps losing deadlocks on " + session.label());
        } else if (SqlErrors.isOutdatedStatement(failure)) {
            // Names were checked against the catalog, so a migration has come between.
            return ErrorCode.STALE_VIEW
                    .error("The schema on " + session.label() + " has changed")
                    .withDetails(failure.getMessage());
        }
        return failure;
    }

    boolean isInTransaction() {
        return driver.getTransactionState() != TransactionState.IDLE;
    }

    /** Cancels the statement on the server, and closes the socket so that no thread waits for it. */
    synchronized void breakOff() {
        if (released || broken) {
            return;
        }
        broken = true;
        // Cancelling opens a connection, which hangs if the server does.
        Thread canceller = new Thread(
                () -> {
                    try {
                        driver.getQueryExecutor().sendQueryCancel();
                    } catch (SQLException e) {
                        LOG.debug("Cannot cancel on {}", session.label(), e);
                    }
                },
                "fanfold cancel");
        canceller.setDaemon(true);
        canceller.start();
        driver.getQueryExecutor().abort();
    }

    /** Returns the connection with nothing open on it, or has the pool drop it. */
    void release() {
        if (copy != null && !copy.isFinished()) {
            breakOff();
        }
        try {
            if (isInTransaction() && !driver.getQueryExecutor().isClosed()) {
                session.execute("ROLLBACK");
            }
        } catch (FanfoldException e) {
            breakOff();
        }
        synchronized (this) {
            released = true;
        }
        try (session) {
            if (driver.getQueryExecutor().isClosed()) {
                // The pool drops a connection that fails like this.
                session.execute("SELECT");
            }
        } catch (FanfoldException e) {
            LOG.debug("Dropped a connection to {}", session.label(), e);
        }
    }

    private List<List<Row>> traced(Sql sql, Supplier<List<List<Row>>> statement) {
        long start = System.nanoTime();
        List<List<Row>> results = use(unused -> statement.get());
        note(sql, results.stream().mapToInt(List::size).sum(), start);
        return results;
    }

    private void note(Sql sql, int rows, long startNanos) {
        long nanos = System.nanoTime() - startNanos;
        node.tally().statements().increment();
        node.tally().nanos().add(nanos);
        List<Allowance.Trace> traces = allowance.traces();
        if (traces != null) {
            traces.add(new Allowance.Trace(
                    node.name(), sql.inline(), rows < 0 ? null : rows, Math.rint(nanos / 1e3) / 1e3));
        }
    }

    private Row row(ResultSet result) throws SQLException {
        byte[][] fields = new byte[result.getMetaData().getColumnCount()][];
        for (int i = 0; i < fields.length; i++) {
            fields[i] = result.getBytes(i + 1);
        }
        return new Row(index, fields);
    }
}
