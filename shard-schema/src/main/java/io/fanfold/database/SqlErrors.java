package io.fanfold.database;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Classifies what the driver throws, by its code and its {@link ErrorOrigin}. */
public final class SqlErrors {
    private static final String READ_ONLY_TRANSACTION = "25006";

    private SqlErrors() {}

    /** The result is {@link ErrorCode#UNREACHABLE} exactly if the connection is lost. */
    public static FanfoldException translate(String database, SQLException failure) {
        if (isConnectionLost(failure)) {
            return unreachable(database, failure);
        }
        String state = Objects.requireNonNullElse(failure.getSQLState(), "XX000");
        ServerErrorMessage server = serverError(failure);
        ErrorOrigin origin = server == null ? ErrorOrigin.STATEMENT : ErrorOrigin.of(server);
        ErrorCode kind =
                switch (origin) {
                    case USER_RAISE -> refusal(state).orElse(ErrorCode.REJECTED);
                    case SYSTEM_RAISE -> systemKind(state);
                    case STATEMENT -> state.equals(READ_ONLY_TRANSACTION) ? ErrorCode.OVERLOADED : serverKind(state);
                    case NESTED_STATEMENT -> serverKind(state);
                };
        String message = String.valueOf(server == null ? failure.getMessage() : server.getMessage());
        FanfoldException translated = new FanfoldException(
                kind, state, kind.httpStatus() >= 500 ? "On " + database + ": " + message : message);
        if (server != null) {
            translated.withDetails(server.getDetail()).withHint(server.getHint());
        }
        if (origin == ErrorOrigin.STATEMENT && state.equals(READ_ONLY_TRANSACTION)) {
            translated.withHint("The server is a standby, or has default_transaction_read_only on."
                    + " Promote it, turn that off, or set the URL to the primary.");
        }
        return translated.causedBy(failure);
    }

    public static boolean isRaisedByUser(SQLException failure) {
        ServerErrorMessage server = serverError(failure);
        return server != null && ErrorOrigin.of(server) == ErrorOrigin.USER_RAISE;
    }

    /** Whether the server rolled the transaction back to end a deadlock. */
    public static boolean isDeadlock(FanfoldException failure) {
        return failure.code().equals("40P01")
                && failure.getCause() instanceof SQLException cause
                && !isRaisedByUser(cause);
    }

    /** Whether the statement itself, and not a function that it ran, no longer fits the tables. */
    public static boolean isOutdatedStatement(FanfoldException failure) {
        ServerErrorMessage server = failure.getCause() instanceof SQLException cause ? serverError(cause) : null;
        return server != null
                && ErrorOrigin.of(server) == ErrorOrigin.STATEMENT
                && switch (failure.code()) {
                    case "42703" -> true;
                    // With neither a position nor a parameter, the name is a value, as in nextval('gone'::text).
                    case "42P01" -> server.getPosition() > 0 || server.getWhere() != null;
                    case "0A000" -> "RevalidateCachedQuery".equals(server.getRoutine());
                    default -> false;
                };
    }

    public static FanfoldException unreachable(String database, Throwable failure) {
        return ErrorCode.UNREACHABLE
                .error("Cannot reach " + database)
                .withDetails(failure.getMessage())
                .causedBy(failure);
    }

    /** The severity may be translated, but after a fatal error the driver also meets the end of the stream. */
    private static boolean isConnectionLost(SQLException failure) {
        for (SQLException next = failure; next != null; next = next.getNextException()) {
            ServerErrorMessage server = serverError(next);
            if (server == null
                    ? String.valueOf(next.getSQLState()).startsWith("08")
                    : "FATAL".equals(server.getSeverity()) || "PANIC".equals(server.getSeverity())) {
                return true;
            }
        }
        return false;
    }

    private static @Nullable ServerErrorMessage serverError(SQLException failure) {
        return failure instanceof PSQLException known ? known.getServerErrorMessage() : null;
    }

    private static ErrorCode systemKind(String state) {
        return switch (state) {
            case "FF001" -> ErrorCode.STALE_VIEW;
            case "FF002" -> ErrorCode.READ_ONLY;
            case "FF003" -> ErrorCode.MISCONFIGURED;
            case "FF018" -> ErrorCode.STORE_MOVED;
            case "FF009" -> ErrorCode.CROSS_SHARD;
            case "FF008" -> ErrorCode.BAD_ID;
            default -> serverKind(state);
        };
    }

    private static ErrorCode serverKind(String state) {
        return refusal(state).orElseGet(() -> switch (state) {
            case "57014" -> ErrorCode.DEADLINE;
            case "55P03" -> ErrorCode.OVERLOADED;
            default ->
                switch (state.substring(0, 2)) {
                    case "53" -> ErrorCode.OVERLOADED;
                    case "0A", "21", "22", "23", "2B", "3F", "42", "44", "54", "P0" -> ErrorCode.REJECTED;
                    default -> ErrorCode.DATABASE_FAULT;
                };
        });
    }

    /** The codes that have a status of their own, whoever raised them. */
    private static Optional<ErrorCode> refusal(String state) {
        return switch (state) {
            case "23503", "23505", "23P01", "23001", "40001", "40P01" -> Optional.of(ErrorCode.CONSTRAINT_CONFLICT);
            case "42501", "28000", "28P01" -> Optional.of(ErrorCode.FORBIDDEN);
            default -> Optional.empty();
        };
    }
}
