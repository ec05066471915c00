package io.fanfold.fanout;

import static com.zaxxer.hikari.SQLExceptionOverride.Override.CONTINUE_EVICT;
import static com.zaxxer.hikari.SQLExceptionOverride.Override.DO_NOT_EVICT;

import com.zaxxer.hikari.SQLExceptionOverride;
import io.fanfold.database.SqlErrors;
import java.sql.SQLException;

/** The pool drops a connection by the SQLSTATE alone, but a user's function can raise any on one that is sound. */
final class KeepLiveConnections implements SQLExceptionOverride {
    @java.lang.Override
    public SQLExceptionOverride.Override adjudicate(SQLException failure) {
        return SqlErrors.isRaisedByUser(failure) ? DO_NOT_EVICT : CONTINUE_EVICT;
    }
}
