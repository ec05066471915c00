package io.fanfold.database;

import java.util.Objects;
import java.util.regex.Pattern;
import org.postgresql.util.ServerErrorMessage;

/**
 * Where on the server an error arose. It goes by the routine and by the names in the context, which no locale
 * translates and no {@code RAISE} can set.
 */
enum ErrorOrigin {
    /** The server, over a statement that Fanfold sent. */
    STATEMENT,
    /** One of Fanfold's own functions, which chose the code. */
    SYSTEM_RAISE,
    /** The server, over a statement within a trigger or function. */
    NESTED_STATEMENT,
    /** A trigger or function of the user's, which chose the code. */
    USER_RAISE;

    /** {@code RAISE} in PL/pgSQL, and its like in PL/Python and PL/Tcl. */
    private static final Pattern RAISING_ROUTINE = Pattern.compile("exec_stmt_raise|PLy_elog.*|throw_tcl_error");

    private static final Pattern SYSTEM_FRAME = Pattern.compile("(^|[^\\w.])_fanfold\\.\\w+\\(");
    /** The only frame of an error in a value that was bound to the statement. */
    private static final Pattern PARAMETER_FRAME = Pattern.compile("[^\\n(]*\\$\\d+[^\\n]*");

    static ErrorOrigin of(ServerErrorMessage error) {
        String context = Objects.requireNonNullElse(error.getWhere(), "");
        if (RAISING_ROUTINE.matcher(String.valueOf(error.getRoutine())).matches()) {
            return isSystemCode(context) ? SYSTEM_RAISE : USER_RAISE;
        }
        return context.isEmpty() || PARAMETER_FRAME.matcher(context).matches() ? STATEMENT : NESTED_STATEMENT;
    }

    /** The innermost frame comes first. A DO block with nothing around it is one that Fanfold sent. */
    private static boolean isSystemCode(String context) {
        String innermost = context.lines().findFirst().orElse("");
        return SYSTEM_FRAME.matcher(innermost).find()
                || (innermost.equals(context) && innermost.contains("inline_code_block"));
    }
}
