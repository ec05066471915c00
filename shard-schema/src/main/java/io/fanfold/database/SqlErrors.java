package io.fanfold.database;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.sql.SQLException;
import java.util.Objects;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Classifies what the driver throws. */
public final class SqlErrors {
    private SqlErrors() {}

    public static FanfoldException translate(String database, SQLException failure) {
        String state = Objects.requireNonNullElse(failure.getSQLState(), "XX000");
        ServerErrorMessage server = failure instanceof PSQLException known ? known.getServerErrorMessage() : null;
        ErrorCode kind = classify(state);
        if (server == null && String.valueOf(failure.getMessage()).contains("maxResultBuffer")) {
            return ErrorCode.TOO_LARGE
                    .error("The rows are too large for this coordinator's heap")
                    .withHint("Ask for fewer rows or columns.");
        }
        if (kind == ErrorCode.UNREACHABLE) {
            return unreachable(database, failure);
        }
        String message = String.valueOf(server == null ? failure.getMessage() : server.getMessage());
        FanfoldException translated = new FanfoldException(
                kind, state, kind.httpStatus() >= 500 ? "On " + database + ": " + message : message);
        if (server != null) {
            translated.withDetails(server.getDetail()).withHint(server.getHint());
        }
        return translated.causedBy(failure);
    }

    public static FanfoldException unreachable(String database, Throwable failure) {
        return ErrorCode.UNREACHABLE
                .error("Cannot reach " + database)
                .withDetails(failure.getMessage())
                .causedBy(failure);
    }

    private static ErrorCode classify(String state) {
        return switch (state) {
            case "FF001" -> ErrorCode.STALE_VIEW;
            case "FF002" -> ErrorCode.READ_ONLY;
            case "FF003" -> ErrorCode.MISCONFIGURED;
            case "FF018" -> ErrorCode.STORE_MOVED;
            case "FF009" -> ErrorCode.CROSS_SHARD;
            case "FF008" -> ErrorCode.BAD_ID;
            case "23503", "23505", "23P01", "23001", "40001", "40P01" -> ErrorCode.CONSTRAINT_CONFLICT;
            case "42501" -> ErrorCode.FORBIDDEN;
            case "57014" -> ErrorCode.DEADLINE;
            case "55P03" -> ErrorCode.OVERLOADED;
            case "25P03" -> ErrorCode.UNREACHABLE;
            default ->
                switch (state.substring(0, 2)) {
                    case "08", "57", "28", "3D" -> ErrorCode.UNREACHABLE;
                    case "53" -> ErrorCode.OVERLOADED;
                    case "0A", "21", "22", "23", "2B", "3F", "42", "44", "54", "P0" -> ErrorCode.REJECTED;
                    default -> ErrorCode.DATABASE_FAULT;
                };
        };
    }
}
