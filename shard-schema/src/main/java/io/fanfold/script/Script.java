package io.fanfold.script;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;

/**
 * A migration, split into statements.
 *
 * @param statements without any {@code BEGIN} and {@code COMMIT} around them, as the transaction is Fanfold's to end
 * @param shardLocal whether it vouches for itself with the line {@link #MARKER}
 */
public record Script(String name, String text, List<Statement> statements, boolean shardLocal) {
    public static final String MARKER = "-- fanfold: shard-local";
    private static final Pattern MARKER_COMMENT = Pattern.compile("(?i)\\s*fanfold\\s*:\\s*shard[-_ ]local\\s*");
    private static final int HEAD_TOKENS = 24;

    public static Script parse(String name, String text) {
        AtomicBoolean marked = new AtomicBoolean();
        Lexer lexer = new Lexer(
                text,
                comment -> marked.compareAndSet(
                        false, MARKER_COMMENT.matcher(comment).matches()));
        List<Statement> statements = new ArrayList<>();
        int line = 1;
        int counted = 0;
        for (Token first = lexer.next(); first.kind() != Token.Kind.END; first = lexer.next()) {
            for (; counted < first.start(); counted++) {
                line += text.charAt(counted) == '\n' ? 1 : 0;
            }
            if (first.kind() != Token.Kind.PSQL_COMMAND && !first.is(";")) {
                statements.add(read(text, lexer, first, line));
            } else if (!first.is(";") && !first.text().matches("\\\\(un)?restrict\\b.*")) {
                throw refusal(name, line, first.text().split("\\s", 2)[0] + " is a command of psql, not SQL")
                        .withHint("Remove the line.");
            }
        }
        return new Script(name, text, withoutOwnTransaction(name, statements), marked.get());
    }

    public boolean isTransactional() {
        return statements.stream().allMatch(Statement::isTransactional);
    }

    /** Whether it may add a value to an enum, which no statement can use before that is committed. */
    public boolean addsEnumValue() {
        return Pattern.compile("(?i)\\badd\\s+value\\b").matcher(text).find();
    }

    /** Fails if a statement that cannot run in a transaction shares the script with one that must. */
    public void refuseMixed() {
        for (Statement statement : isTransactional() ? List.<Statement>of() : statements) {
            if (statement.isTransactional() && !statement.startsWithAny("set", "reset", "analyze")) {
                throw refusal(
                                statement,
                                "this statement needs a transaction, and another in the script cannot run in one")
                        .withHint("Split it into several files.");
            }
        }
    }

    public FanfoldException refusal(Statement statement, String reason) {
        return refusal(name, statement.line(), reason);
    }

    /** A database's error, with the place in the script that caused it. It keeps its code. */
    public FanfoldException failure(Statement statement, Session session, FanfoldException cause) {
        return new FanfoldException(
                        ErrorCode.MIGRATION_FAILED,
                        cause.code(),
                        name + ", line " + statement.line() + ", failed on " + session.label() + ": "
                                + cause.getMessage())
                .withDetails(cause.details())
                .withHint(cause.hint())
                .causedBy(cause);
    }

    private static FanfoldException refusal(String name, int line, String reason) {
        return ErrorCode.MIGRATION_FAILED.error(name + ", line " + line + ": " + reason);
    }

    /** A semicolon ends nothing within parentheses, or within the {@code BEGIN ATOMIC} of a function. */
    private static Statement read(String text, Lexer lexer, Token first, int line) {
        StringBuilder head = new StringBuilder();
        int parentheses = 0;
        int blocks = 0;
        boolean fromStdin = false;
        Token previous = first;
        Token token = first;
        for (int count = 0;
                token.kind() != Token.Kind.END && !(token.is(";") && parentheses <= 0 && blocks == 0);
                count++) {
            if (count < HEAD_TOKENS) {
                head.append(token.is(token.text()) ? token.text() : "?").append(' ');
            }
            parentheses += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            if ((token.is("atomic") && previous.is("begin")) || (blocks > 0 && token.is("case"))) {
                blocks++;
            } else if (blocks > 0 && token.is("end")) {
                blocks--;
            }
            fromStdin |= token.is("stdin") && previous.is("from");
            previous = token;
            token = lexer.next();
        }
        return new Statement(
                text.substring(first.start(), previous.end()),
                line,
                head.toString(),
                fromStdin && first.is("copy") ? lexer.copyData() : null);
    }

    private static List<Statement> withoutOwnTransaction(String name, List<Statement> statements) {
        List<Statement> kept = new ArrayList<>();
        boolean begun = false;
        for (Statement statement : statements) {
            boolean commits = statement.startsWithAny("commit", "end");
            boolean rollsBack = statement.startsWithAny("rollback", "abort")
                    && !statement.head().contains(" to ");
            if (rollsBack
                    || statement.startsWith("prepare transaction")
                    || (commits && !begun && !statement.equals(statements.get(statements.size() - 1)))) {
                throw refusal(name, statement.line(), "a migration cannot commit halfway, or roll back")
                        .withHint("Split it into several files.");
            } else if (!commits && !statement.startsWithAny("begin", "start transaction")) {
                kept.add(statement);
            } else {
                begun = !commits;
            }
        }
        return kept;
    }
}
