package io.fanfold.fanout;

import java.nio.ByteBuffer;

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

    private final ByteBuffer header = ByteBuffer.allocate(ROW_HEADER);
    private int bodyLeft;
    private boolean large;

    /** The price of one copy of a streamed row. It is charged twice: as a line, and as the line's fields. */
    static long streamedRowCost(int length) {
        return length > LARGE ? length / STREAM_DISCOUNT : 0;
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
            } else if (header.put(bytes[at++]).position() == (header.get(0) == 'D' ? ROW_HEADER : HEADER)) {
                // The length counts itself, but not the type before it.
                bodyLeft = header.getInt(1) + 1 - header.position();
                large = bodyLeft > LARGE;
                cost += cost(rowWeight);
                header.clear();
            }
        }
        return cost;
    }

    private long cost(int rowWeight) {
        return switch (header.get(0)) {
            case 'D' -> (long) rowWeight * bodyLeft + ROW_OVERHEAD + (long) FIELD_OVERHEAD * header.getChar(HEADER);
            case 'd' -> 2 * streamedRowCost(bodyLeft);
            case 'N' -> (long) TEXT_COPIES * bodyLeft + NOTICE_OVERHEAD;
            default -> large ? (long) TEXT_COPIES * bodyLeft : 0;
        };
    }
}
