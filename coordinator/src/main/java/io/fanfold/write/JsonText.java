package io.fanfold.write;

import io.fanfold.fanout.Sql;
import java.io.Writer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntConsumer;

/** JSON that is kept in pieces. A long text in one piece takes several times its size to grow, and again to encode. */
final class JsonText extends Writer {
    private static final int PIECE_CHARS = 1 << 18;

    /** By the offsets at which they start. */
    private final NavigableMap<Integer, String> pieces = new TreeMap<>();

    private final StringBuilder open = new StringBuilder();
    private final IntConsumer onGrowth;
    private int closedChars;

    JsonText() {
        this(length -> {});
    }

    /** @param onGrowth is told the length after each piece, and may throw */
    JsonText(IntConsumer onGrowth) {
        this.onGrowth = onGrowth;
    }

    static JsonText of(String whole) {
        JsonText text = new JsonText();
        text.pieces.put(0, whole);
        text.closedChars = whole.length();
        return text;
    }

    int length() {
        return closedChars + open.length();
    }

    JsonText add(String text) {
        open.append(text);
        flush();
        return this;
    }

    /** Adds a part of a text that has been closed. */
    JsonText add(JsonText source, int start, int end) {
        for (int from = start, to; from < end; from = to) {
            Map.Entry<Integer, String> piece = source.pieces.floorEntry(from);
            int offset = piece.getKey();
            to = Math.min(
                    Math.min(end, from + PIECE_CHARS), offset + piece.getValue().length());
            open.append(piece.getValue(), from - offset, to - offset);
            flush();
        }
        return this;
    }

    /** Closes the text, and returns it as an expression of the type {@code json}. */
    Sql bind() {
        close();
        return pieces.size() == 1
                ? new Sql().bindJson(pieces.firstEntry().getValue())
                : new Sql("array_to_string(ARRAY[")
                        .join(
                                ", ",
                                pieces.values().stream()
                                        .map(piece -> new Sql().bind(piece))
                                        .toList())
                        .add("]::text[], '')::json");
    }

    @Override
    public void write(char[] chars, int offset, int count) {
        open.append(chars, offset, count);
        flush();
    }

    /** Each piece is encoded alone, so none may end between the halves of a character. */
    @Override
    public void flush() {
        if (open.length() >= PIECE_CHARS) {
            cut(open.length() - (Character.isHighSurrogate(open.charAt(open.length() - 1)) ? 1 : 0));
        }
    }

    @Override
    public void close() {
        if (!open.isEmpty()) {
            cut(open.length());
        }
    }

    @Override
    public String toString() {
        return String.join("", pieces.values()) + open;
    }

    private void cut(int chars) {
        pieces.put(closedChars, open.substring(0, chars));
        open.delete(0, chars);
        closedChars += chars;
        onGrowth.accept(closedChars);
    }
}
