package io.fanfold.fanout;

/**
 * Follows the messages that a server sends, and prices each by its header.
 *
 * <p>The driver makes room for a whole message as soon as it has the header, so memory that is counted as the bytes
 * arrive is counted too late.
 */
final class Messages {
    /** A stream holds few rows at a time, so the small ones need no counting. */
    private static final int LARGE = 64 << 10;
    /** A stream's rows are copied once, where the pool leaves room for several copies of each byte. */
    private static final int STREAM_DISCOUNT = 3;

    private static final int HEADER = 5;
    private static final int ROW_HEADER = 7;
    private static final int ROW_OVERHEAD = 24;
    private static final int FIELD_OVERHEAD = 8;
    /** The driver keeps each notice as an exception, with its stack trace. */
    private static final int NOTICE_OVERHEAD = 1024;
    /** An error's text is decoded, split, put into two exceptions, and rendered. */
    private static final int TEXT_COPIES = 3;

    /** The header's bytes so far, the latest lowest: the type, the length, and for a row the number of fields. */
    private long header;

    private int headerSize;
    private int bodyLeft;
    private boolean large;
    private boolean copying;

    /** The price of one copy of a streamed row. It is charged twice: as a line, and as the line's fields. */
    static long streamedRowCost(long length) {
        return length > LARGE ? length / STREAM_DISCOUNT : 0;
    }

    /** Whether the server has begun a {@code COPY}, and is not yet ready for the next statement. */
    boolean isCopying() {
        return copying;
    }

    /** How many bytes to read at most, so that a large row is not charged while the one before it still is. */
    int readable(int wanted) {
        return large && bodyLeft > 0 ? Math.min(wanted, bodyLeft) : wanted;
    }

    /** Takes the next bytes, and returns the price of the messages whose headers they complete. */
    long scan(byte[] bytes, int from, int to, int rowWeight) {
        long cost = 0;
        for (int at = from; at < to; ) {
            if (bodyLeft > 0) {
                int skipped = Math.min(bodyLeft, to - at);
                bodyLeft -= skipped;
                at += skipped;
                continue;
            }
            header = header << Byte.SIZE | (bytes[at++] & 0xFF);
            headerSize++;
            if (headerSize == ROW_HEADER) {
                long fields = header & 0xFFFF;
                cost += begin((int) (header >> Short.SIZE)) * rowWeight + ROW_OVERHEAD + FIELD_OVERHEAD * fields;
            } else if (headerSize == HEADER && header >> Integer.SIZE != 'D') {
                char type = (char) (header >> Integer.SIZE);
                copying = type == 'H' || (copying && type != 'Z');
                cost += cost(type, begin((int) header));
            }
        }
        return cost;
    }

    /** Returns the length of the body. A message's length counts itself, but not the type before it. */
    private long begin(int length) {
        bodyLeft = length + 1 - headerSize;
        large = bodyLeft > LARGE;
        header = 0;
        headerSize = 0;
        return bodyLeft;
    }

    private static long cost(char type, long length) {
        return switch (type) {
            case 'd' -> 2 * streamedRowCost(length);
            case 'N' -> TEXT_COPIES * length + NOTICE_OVERHEAD;
            default -> length > LARGE ? TEXT_COPIES * length : 0;
        };
    }
}
