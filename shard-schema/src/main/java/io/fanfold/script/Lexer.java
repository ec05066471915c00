package io.fanfold.script;

import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads SQL token by token, as PostgreSQL does with {@code standard_conforming_strings}. Numbers come as words. */
public final class Lexer {
    private static final Pattern DOLLAR_QUOTE =
            Pattern.compile("\\$(?:[A-Za-z_\\x{80}-\\x{10FFFF}][\\w\\x{80}-\\x{10FFFF}]*+)?\\$");

    private final String sql;
    private final Consumer<String> lineComments;
    private int position;

    public Lexer(String sql) {
        this(sql, comment -> {});
    }

    /** @param lineComments takes what follows each {@code --} */
    Lexer(String sql, Consumer<String> lineComments) {
        this.sql = sql;
        this.lineComments = lineComments;
    }

    public Token next() {
        skipFiller();
        int start = position;
        if (start == sql.length()) {
            return token(Token.Kind.END, "", start);
        }
        char first = sql.charAt(start);
        if (first == '\'' || first == '"') {
            return token(first == '"' ? Token.Kind.QUOTED_NAME : Token.Kind.STRING, quoted(false), start);
        } else if (sql.regionMatches(true, start, "e'", 0, 2)) {
            position++;
            return token(Token.Kind.STRING, quoted(true), start);
        } else if (first == '\\') {
            position = lineEnd();
            return token(Token.Kind.PSQL_COMMAND, sql.substring(start, position), start);
        } else if (first == '$') {
            return dollarQuoted(start);
        } else if (!isWordPart(first)) {
            position++;
            return token(Token.Kind.SYMBOL, String.valueOf(first), start);
        }
        StringBuilder word = new StringBuilder();
        for (; position < sql.length() && isWordPart(sql.charAt(position)); position++) {
            char next = sql.charAt(position);
            word.append(next < 0x80 ? Character.toLowerCase(next) : next);
        }
        return token(Token.Kind.WORD, word.toString(), start);
    }

    /** The lines after this one up to {@code \.}, which hold the rows of a {@code COPY}. */
    String copyData() {
        int from = lineEnd();
        Matcher end = Pattern.compile("\n\\\\\\.[ \t]*(?=\n|\\z)").matcher(sql);
        boolean found = end.find(from);
        int to = found ? end.start() + 1 : sql.length();
        position = found ? end.end() : to;
        return sql.substring(Math.min(from + 1, to), to);
    }

    private Token dollarQuoted(int start) {
        Matcher tag = DOLLAR_QUOTE.matcher(sql).region(start, sql.length());
        if (!tag.lookingAt()) {
            position++;
            return token(Token.Kind.SYMBOL, "$", start);
        }
        int end = sql.indexOf(tag.group(), tag.end());
        position = end < 0 ? sql.length() : end + tag.group().length();
        return token(Token.Kind.STRING, sql.substring(tag.end(), end < 0 ? position : end), start);
    }

    /** What is never closed runs to the end, and PostgreSQL reports it. */
    private String quoted(boolean backslashEscapes) {
        char quote = sql.charAt(position++);
        StringBuilder text = new StringBuilder();
        while (position < sql.length()) {
            char next = sql.charAt(position++);
            boolean more = position < sql.length();
            if (next == '\\' && backslashEscapes && more) {
                int letter = "ntr".indexOf(sql.charAt(position++));
                text.append(letter < 0 ? sql.charAt(position - 1) : "\n\t\r".charAt(letter));
            } else if (next != quote) {
                text.append(next);
            } else if (more && sql.charAt(position) == quote) {
                text.append(sql.charAt(position++));
            } else {
                break;
            }
        }
        return text.toString();
    }

    private void skipFiller() {
        for (int depth = 0; position < sql.length(); ) {
            if (sql.startsWith("/*", position) || (depth > 0 && sql.startsWith("*/", position))) {
                depth += sql.charAt(position) == '/' ? 1 : -1;
                position += 2;
            } else if (depth > 0 || sql.charAt(position) <= ' ') {
                position++;
            } else if (sql.startsWith("--", position)) {
                lineComments.accept(sql.substring(position + 2, lineEnd()));
                position = lineEnd();
            } else {
                return;
            }
        }
    }

    private int lineEnd() {
        int end = sql.indexOf('\n', position);
        return end < 0 ? sql.length() : end;
    }

    private Token token(Token.Kind kind, String text, int start) {
        return new Token(kind, text, start, position);
    }

    private static boolean isWordPart(char character) {
        return character >= 0x80 || character == '_' || character == '$' || Character.isLetterOrDigit(character);
    }
}
