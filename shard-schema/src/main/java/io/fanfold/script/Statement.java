package io.fanfold.script;

import io.fanfold.database.Session;
import java.util.Arrays;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One statement of a script.
 *
 * @param head its first tokens with spaces between, in lower case; a quoted name or a string is a question mark
 * @param copyData the rows that follow a {@code COPY ... FROM STDIN}
 */
public record Statement(
        String sql, int line, String head, @Nullable String copyData) {
    private static final Pattern CONCURRENT = Pattern.compile(
            "(create (unique )?index|drop index|reindex (\\(.*\\) )?(index|table)|alter table .* detach partition .*) concurrently .*");
    private static final Pattern MAINTENANCE = Pattern.compile("(vacuum|alter system|discard all|cluster (verbose )?$"
            + "|reindex (\\(.*\\) )?(schema|database|system)|reindex \\( [^)]*concurrently"
            + "|(create|drop) (database|tablespace|subscription)|alter database .* set tablespace)( .*)?");

    public boolean startsWith(String words) {
        return head.startsWith(words + " ");
    }

    public boolean startsWithAny(String... alternatives) {
        return Arrays.stream(alternatives).anyMatch(this::startsWith);
    }

    /** Whether it cannot run in a transaction, and changes nothing that Fanfold serves. */
    public boolean isMaintenance() {
        return MAINTENANCE.matcher(head).matches();
    }

    public boolean createsRole() {
        return startsWithAny("create role", "create user", "create group") && !startsWith("create user mapping");
    }

    public boolean isTransactional() {
        return !isMaintenance() && !CONCURRENT.matcher(head).matches();
    }

    /** Whether it reads or writes rows, or runs code that may, as opposed to declaring something. */
    public boolean isQuery() {
        return startsWithAny(
                "insert",
                "update",
                "delete",
                "merge",
                "with",
                "select",
                "values",
                "table",
                "(",
                "copy",
                "truncate",
                "do",
                "call",
                "execute",
                "explain",
                "refresh");
    }

    /** The statement with the same outcome that can run in a transaction, where nobody is kept waiting by it. */
    public Statement withoutConcurrently() {
        if (!CONCURRENT.matcher(head).matches()) {
            return this;
        }
        Lexer lexer = new Lexer(sql);
        Token word = lexer.next();
        while (!word.is("concurrently")) {
            word = lexer.next();
        }
        return new Statement(
                sql.substring(0, word.start()) + sql.substring(word.end()),
                line,
                head.replaceFirst("concurrently ", ""),
                null);
    }

    public void run(Session session) {
        if (copyData == null) {
            session.execute(sql);
        } else {
            session.copyIn(sql, copyData);
        }
    }
}
