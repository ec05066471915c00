package io.fanfold.script;

import java.util.Set;

/**
 * One token of SQL, from {@code start} up to {@code end} in its source.
 *
 * @param text a word in lower case, or a quoted name or a string without its quotes
 */
public record Token(Kind kind, String text, int start, int end) {
    public enum Kind {
        WORD,
        QUOTED_NAME,
        STRING,
        SYMBOL,
        /** A backslash and the rest of its line. */
        PSQL_COMMAND,
        END
    }

    /** Whether this is that keyword or symbol. */
    public boolean is(String word) {
        return (kind == Kind.WORD || kind == Kind.SYMBOL) && text.equals(word);
    }

    public boolean isAny(Set<String> words) {
        return (kind == Kind.WORD || kind == Kind.SYMBOL) && words.contains(text);
    }

    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }
}
