package io.fanfold.script;

import io.fanfold.database.Session;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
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

    private static final Set<String> CLOCK_WORDS = Set.of(
            "pg_catalog",
            "now",
            "transaction_timestamp",
            "statement_timestamp",
            "current_date",
            "current_timestamp",
            "localtimestamp");
    private static final Pattern CLOCK = Pattern.compile(
            "(?i)(?:pg_catalog\\.)?(?:now|(?:transaction|statement)_timestamp)\\s*\\(\\s*\\)|current_date|(?:current_|local)timestamp(\\s*\\(\\s*\\d\\s*\\))?");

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

    /**
     * The statement with the time of its transaction written out, so that it is the same on every shard and in a replay.
     * Only where it is evaluated at once: in DDL or a block it may be meant for later.
     *
     * @param time as PostgreSQL prints a {@code timestamp}, in UTC
     */
    public Statement at(String time) {
        if (!startsWithAny("insert", "update", "delete", "merge", "with")) {
            return this;
        }
        StringBuilder fixed = new StringBuilder();
        Lexer lexer = new Lexer(sql);
        Matcher clock = CLOCK.matcher(sql);
        int copied = 0;
        Token previous = lexer.next();
        for (Token token = lexer.next(); token.kind() != Token.Kind.END; previous = token, token = lexer.next()) {
            if (token.isAny(CLOCK_WORDS)
                    && token.start() >= copied
                    && !previous.is(".")
                    && !previous.is("as")
                    && clock.region(token.start(), sql.length()).lookingAt()) {
                String type =
                        token.is("current_date") ? "date" : token.is("localtimestamp") ? "timestamp" : "timestamptz";
                fixed.append(sql, copied, token.start())
                        .append("CAST(timestamptz '" + time + "+00' AS " + type
                                + Objects.requireNonNullElse(clock.group(1), "") + ")");
                copied = clock.end();
            }
        }
        return copied == 0
                ? this
                : new Statement(fixed.append(sql, copied, sql.length()).toString(), line, head, null);
    }

    public void run(Session session) {
        if (copyData == null) {
            session.execute(sql);
        } else {
            session.copyIn(sql, copyData);
        }
    }
}
