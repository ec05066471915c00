package io.fanfold.database;

import io.fanfold.error.FanfoldException;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** A connection whose failures are {@link FanfoldException}s that name the database. For one thread at a time. */
public final class Session implements AutoCloseable {
    private final String label;
    private final Connection connection;

    /** Reads the current row. */
    @FunctionalInterface
    public interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    public Session(String label, Connection connection) {
        this.label = label;
        this.connection = connection;
    }

    public String label() {
        return label;
    }

    public Connection connection() {
        return connection;
    }

    /** This session, once {@code sql} has run on it. If that fails, the session is closed. */
    public Session begunWith(String sql) {
        try {
            execute(sql);
            return this;
        } catch (FanfoldException e) {
            close();
            throw e;
        }
    }

    /** Runs one or more statements as they are written. */
    public void execute(String sql) {
        resultsOnce(sql, row -> true);
    }

    /** Runs a {@code COPY ... FROM STDIN}. */
    public void copyIn(String sql, String rows) {
        try {
            connection.unwrap(PGConnection.class).getCopyAPI().copyIn(sql, new StringReader(rows));
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        } catch (IOException e) {
            throw SqlErrors.unreachable(label, e);
        }
    }

    /** Runs a statement and returns how many rows it changed. Strings are bound untyped. */
    public long update(String sql, @Nullable Object... parameters) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, parameters);
            statement.execute();
            return statement.getLargeUpdateCount();
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
    }

    /** The rows of every statement in {@code sql} that returns any, one after the other. */
    public <T> List<T> list(String sql, RowReader<T> reader, @Nullable Object... parameters) {
        return results(sql, reader, parameters).stream().flatMap(List::stream).toList();
    }

    /** A list of rows for each statement in {@code sql} that returns rows. The server keeps the plan of frequent SQL. */
    public <T> List<List<T>> results(String sql, RowReader<T> reader, @Nullable Object[] parameters) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, parameters);
            return collect(statement, statement.execute(), reader);
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
    }

    /** As {@link #results}, for SQL that is not worth preparing, or whose columns vary, as those of a FETCH do. */
    public <T> List<List<T>> resultsOnce(String sql, RowReader<T> reader) {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            return collect(statement, statement.execute(sql), reader);
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
    }

    public List<String> texts(String sql, @Nullable Object... parameters) {
        return list(sql, row -> row.getString(1), parameters);
    }

    public String text(String sql, @Nullable Object... parameters) {
        return texts(sql, parameters).get(0);
    }

    public long number(String sql, @Nullable Object... parameters) {
        return list(sql, row -> row.getLong(1), parameters).get(0);
    }

    /** Whether the query's first value is true; false for null or no row. */
    public boolean test(String sql, @Nullable Object... parameters) {
        List<Boolean> values = list(sql, row -> row.getBoolean(1), parameters);
        return !values.isEmpty() && values.get(0);
    }

    /** Commits what {@code work} does, or rolls it back if it throws. */
    public void transaction(Runnable work) {
        execute("BEGIN");
        try {
            work.run();
        } catch (RuntimeException e) {
            try {
                execute("ROLLBACK");
            } catch (FanfoldException lost) {
                e.addSuppressed(lost);
            }
            throw e;
        }
        execute("COMMIT");
    }

    /** Runs {@code work} within the open transaction, which goes on as before if that fails. Returns the failure. */
    public Optional<FanfoldException> attempt(Runnable work) {
        execute("SAVEPOINT fanfold_attempt");
        try {
            work.run();
            execute("RELEASE fanfold_attempt");
            return Optional.empty();
        } catch (FanfoldException e) {
            if (isClosed()) {
                throw e;
            }
            execute("ROLLBACK TO fanfold_attempt; RELEASE fanfold_attempt");
            return Optional.of(e);
        }
    }

    /** Runs {@code work} in a transaction that is rolled back. */
    public void rehearse(Runnable work) {
        execute("BEGIN");
        try {
            work.run();
        } finally {
            rollBack();
        }
    }

    /** Ends the open transaction, unless the connection has. */
    public void rollBack() {
        if (!isClosed()) {
            execute("ROLLBACK");
        }
    }

    public boolean isClosed() {
        try {
            return connection.isClosed();
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
    }

    /** Whether a notification came in time. If none did, checks that the server still answers. */
    public boolean awaitNotification(Duration time) {
        try {
            if (connection.unwrap(PGConnection.class).getNotifications((int) time.toMillis()).length > 0) {
                return true;
            }
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
        execute("SELECT");
        return false;
    }

    /** Closes the socket at once. Any thread may call it, to end a statement that hangs. */
    public void abort() {
        try {
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            throw SqlErrors.translate(label, e);
        }
    }

    private static <T> List<List<T>> collect(Statement statement, boolean first, RowReader<T> reader)
            throws SQLException {
        List<List<T>> results = new ArrayList<>(2);
        for (boolean rows = first; rows || statement.getLargeUpdateCount() >= 0; rows = statement.getMoreResults()) {
            if (rows) {
                List<T> values = new ArrayList<>();
                ResultSet result = statement.getResultSet();
                while (result.next()) {
                    values.add(reader.read(result));
                }
                results.add(values);
            }
        }
        return results;
    }

    private static void bind(PreparedStatement statement, @Nullable Object[] parameters) throws SQLException {
        for (int i = 0; i < parameters.length; i++) {
            if (parameters[i] == null || parameters[i] instanceof String) {
                statement.setObject(i + 1, parameters[i], Types.OTHER);
            } else {
                statement.setObject(i + 1, parameters[i]);
            }
        }
    }
}
