package io.fanfold.locality;

import io.fanfold.script.Lexer;
import io.fanfold.script.Statement;
import io.fanfold.script.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * The body of a {@code DO}, taken apart.
 *
 * @param statements those that change rows
 * @param control all the rest, which decides whether and how often they run
 * @param seesOutcomes whether the rest may learn what they did, and so take another course on each shard
 */
record Block(List<Statement> statements, String control, boolean seesOutcomes) {
    private static final Set<String> CHANGES_ROWS = Set.of("insert", "update", "delete", "merge", "with");
    private static final Set<String> BEFORE_STATEMENT = Set.of(";", "begin", "then", "else", "loop");

    /** A block in another language than PL/pgSQL comes as one that cannot be read. */
    static String body(Statement statement) {
        Lexer lexer = new Lexer(statement.sql());
        String body = "";
        for (Token token = lexer.next(); token.kind() != Token.Kind.END; token = lexer.next()) {
            if (token.is("language") && !lexer.next().text().equals("plpgsql")) {
                return "EXECUTE unknown";
            }
            body = token.kind() == Token.Kind.STRING ? token.text() : body;
        }
        return body;
    }

    static Block of(Statement block) {
        String body = body(block);
        List<Statement> statements = new ArrayList<>();
        StringBuilder control = new StringBuilder();
        boolean seesOutcomes = false;
        boolean inHandlers = false;
        Lexer lexer = new Lexer(body);
        Token previous = lexer.next();
        int copied = 0;
        for (Token token = lexer.next(); token.kind() != Token.Kind.END; previous = token, token = lexer.next()) {
            inHandlers |= token.is("when") && previous.is("exception");
            // An error over the schema is the same on every shard; one over a row is not.
            seesOutcomes |= token.is("found")
                    || token.is("diagnostics")
                    || (inHandlers
                            && (previous.is("when") || previous.is("or"))
                            && !token.text().matches("(duplicate|undefined)_\\w+"));
            if (token.isAny(CHANGES_ROWS) && previous.isAny(BEFORE_STATEMENT)) {
                Token first = token;
                while (!token.is(";") && token.kind() != Token.Kind.END) {
                    seesOutcomes |= token.is("returning");
                    token = lexer.next();
                }
                statements.add(new Statement(
                        body.substring(first.start(), token.start()), block.line(), first.text() + " ", null));
                control.append(body, copied, first.start());
                copied = token.start();
            }
        }
        return new Block(statements, control.append(body, copied, body.length()).toString(), seesOutcomes);
    }
}
