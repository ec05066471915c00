package io.fanfold.query.syntax;

import io.fanfold.database.Quote;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Walks over one parameter's text, and words the errors. */
final class Scanner {
    private static final int DEEPEST = 32;
    private static final int LONGEST_EXCERPT = 80;

    private final String subject;
    private final String text;
    private int position;

    Scanner(String subject, String text) {
        this.subject = subject;
        this.text = text;
    }

    static String excerpt(String text) {
        return text.length() <= LONGEST_EXCERPT
                ? text
                : text.substring(0, text.offsetByCodePoints(0, LONGEST_EXCERPT / 2)) + "…";
    }

    boolean peek(String token) {
        return text.startsWith(token, position);
    }

    boolean accept(String token) {
        boolean found = peek(token);
        position += found ? token.length() : 0;
        return found;
    }

    /** The pattern's first group, if it matches here. */
    Optional<String> accept(Pattern pattern) {
        Matcher matcher = pattern.matcher(text).region(position, text.length());
        if (!matcher.lookingAt()) {
            return Optional.empty();
        }
        position = matcher.end();
        return Optional.of(matcher.group(1));
    }

    void expect(String token) {
        if (!accept(token)) {
            throw expected("\"" + token + "\"");
        }
    }

    void end() {
        if (position < text.length()) {
            throw expected("the end");
        }
    }

    String rest() {
        return text.substring(position);
    }

    /** The text up to the first of the {@code stops}, or to the end. */
    String until(String stops) {
        int start = position;
        while (position < text.length() && stops.indexOf(text.charAt(position)) < 0) {
            position++;
        }
        return text.substring(start, position);
    }

    void skipSpaces() {
        while (position < text.length() && Character.isWhitespace(text.charAt(position))) {
            position++;
        }
    }

    /** Items between commas. */
    <T> List<T> list(Supplier<T> item) {
        List<T> items = new ArrayList<>();
        do {
            skipSpaces();
            items.add(item.get());
            skipSpaces();
        } while (accept(","));
        return items;
    }

    /** Text in double quotes, in which a backslash keeps the next character. */
    String quoted() {
        expect("\"");
        StringBuilder value = new StringBuilder(until("\"\\"));
        while (accept("\\") && position < text.length()) {
            value.append(text.charAt(position++)).append(until("\"\\"));
        }
        expect("\"");
        return value.toString();
    }

    /** Whether the next name is in quotes, and so no keyword. */
    boolean atQuote() {
        skipSpaces();
        return peek("\"");
    }

    String name() {
        if (atQuote()) {
            String name = Quote.withoutNul(quoted());
            if (!name.isEmpty()) {
                return name;
            }
        } else {
            int start = position;
            while (position < text.length() && ",.:()!*\"".indexOf(text.charAt(position)) < 0 && !peek("->")) {
                position++;
            }
            if (position > start) {
                return Quote.withoutNul(text.substring(start, position).stripTrailing());
            }
        }
        throw expected("a name");
    }

    Field field() {
        return pathFrom(name());
    }

    Field pathFrom(String column) {
        List<Field.Step> path = new ArrayList<>(0);
        while (accept("->")) {
            checkDepth(path.size());
            boolean asText = accept(">");
            boolean quoted = peek("\"");
            String key = name();
            path.add(new Field.Step(key, !quoted && key.matches("-?\\d{1,9}"), asText));
        }
        return new Field(column, path);
    }

    void checkDepth(int depth) {
        if (depth > DEEPEST) {
            throw ErrorCode.BAD_PARAMETER.error(
                    "Cannot read " + subject + ": it is nested more than " + DEEPEST + " deep");
        }
    }

    FanfoldException expected(String what) {
        return ErrorCode.BAD_PARAMETER.error("Cannot read " + excerpt(subject) + " \"" + excerpt(text) + "\": expected "
                + what + " at character " + (position + 1));
    }
}
