package io.fanfold.render;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.schema.ColumnType;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Writes PostgreSQL's values as SpreadsheetML cells: typed where Excel can hold them exactly, and otherwise as text. */
final class Cells {
    private static final int LONGEST_TEXT = 32_767;
    private static final int MOST_DIGITS = 15;
    private static final byte[] EMPTY = ascii("<c/>");
    private static final byte[] NUMBER = ascii("<c><v>");
    /** The general format would show an ID as 1E+12. */
    private static final byte[] INTEGER = ascii("<c s=\"5\"><v>");

    private static final byte[] BOOLEAN = ascii("<c t=\"b\"><v>");
    private static final byte[] DATE = ascii("<c s=\"1\"><v>");
    private static final byte[] TIMESTAMP = ascii("<c s=\"2\"><v>");
    private static final byte[] TIME = ascii("<c s=\"3\"><v>");
    private static final byte[] VALUE_END = ascii("</v></c>");
    private static final byte[] TEXT = ascii("<c t=\"inlineStr\"><is><t>");
    private static final byte[] SPACED_TEXT = ascii("<c t=\"inlineStr\"><is><t xml:space=\"preserve\">");
    private static final byte[] HEADING = ascii("<c s=\"4\" t=\"inlineStr\"><is><t xml:space=\"preserve\">");
    private static final byte[] TEXT_END = ascii("</t></is></c>");
    private static final long DAY_ZERO = LocalDate.of(1899, 12, 30).toEpochDay();
    /** Excel believes in 29 February 1900, so programs disagree about the days before March of that year. */
    private static final long FIRST_DAY = 61;
    /** From this day on, a double is too coarse for microseconds. */
    private static final long FIRST_COARSE_DAY = 65_536;

    private static final long FRACTION_SCALE = 1_000_000_000_000L;

    private Cells() {}

    /** False, with nothing written, for text that is too long for a cell. */
    static boolean write(Bytes out, ColumnType.Kind kind, byte @Nullable [] value) {
        if (value == null) {
            out.add(EMPTY);
            return true;
        }
        boolean typed =
                switch (kind) {
                    case INTEGER -> number(out, INTEGER, value);
                    case NUMERIC, FLOAT -> number(out, NUMBER, value);
                    case BOOLEAN -> {
                        out.add(BOOLEAN).add(value[0] == 't' ? '1' : '0').add(VALUE_END);
                        yield true;
                    }
                    case DATE, TIMESTAMP, TIMESTAMPTZ -> date(out, value);
                    case TIME -> digits(value, 0, 2) < 24 && serial(out.add(TIME), 0, microseconds(value, 0));
                    default -> false;
                };
        if (!typed && value.length > LONGEST_TEXT && endOfPart(value, 0) < value.length) {
            return false;
        } else if (!typed) {
            boolean spaced = value.length > 0 && (isSpace(value[0]) || isSpace(value[value.length - 1]));
            escape(out.add(spaced ? SPACED_TEXT : TEXT), value).add(TEXT_END);
        }
        return true;
    }

    static void heading(Bytes out, String name) {
        escape(out.add(HEADING), name.getBytes(UTF_8)).add(TEXT_END);
    }

    /** Where the longest part of the UTF-8 text ends that starts at {@code from} and fits a cell. Excel counts UTF-16. */
    static int endOfPart(byte[] text, int from) {
        int units = 0;
        for (int i = from; i < text.length; i++) {
            boolean continues = (text[i] & 0xC0) == 0x80;
            units += continues ? 0 : (text[i] & 0xF8) == 0xF0 ? 2 : 1;
            if (units > LONGEST_TEXT) {
                return i;
            }
        }
        return text.length;
    }

    private static boolean number(Bytes out, byte[] opening, byte[] text) {
        if (text[text.length - 1] > '9') {
            return false;
        } else if (text.length > MOST_DIGITS || indexOf(text, 'e') >= 0) {
            BigDecimal value = new BigDecimal(new String(text, US_ASCII)).stripTrailingZeros();
            int wholeDigits = value.precision() - value.scale();
            if (value.precision() > MOST_DIGITS
                    || wholeDigits < -300
                    || wholeDigits > (indexOf(text, 'e') < 0 ? MOST_DIGITS : 300)) {
                return false;
            }
        }
        out.add(opening).add(text).add(VALUE_END);
        return true;
    }

    private static boolean date(Bytes out, byte[] text) {
        if (text[4] != '-' || text[text.length - 1] == 'C') {
            return false;
        }
        long day = LocalDate.of(digits(text, 0, 4), digits(text, 5, 7), digits(text, 8, 10))
                        .toEpochDay()
                - DAY_ZERO;
        boolean timed = text.length > "yyyy-mm-dd".length();
        long microseconds = timed ? microseconds(text, "yyyy-mm-dd ".length()) : 0;
        return day >= FIRST_DAY
                && (day < FIRST_COARSE_DAY || microseconds % 1000 == 0)
                && serial(out.add(timed ? TIMESTAMP : DATE), day, microseconds);
    }

    /** Twelve decimals of a day are a tenth of a microsecond. */
    private static boolean serial(Bytes out, long day, long microseconds) {
        out.addNumber(day);
        if (microseconds > 0) {
            long fraction = (microseconds * 625 + 27) / 54;
            out.add('.');
            for (long bound = FRACTION_SCALE / 10; fraction < bound; bound /= 10) {
                out.add('0');
            }
            out.addNumber(fraction);
        }
        out.add(VALUE_END);
        return true;
    }

    private static long microseconds(byte[] text, int at) {
        long microseconds = 1_000_000L
                * (3600L * digits(text, at, at + 2)
                        + 60L * digits(text, at + 3, at + 5)
                        + digits(text, at + 6, at + 8));
        int point = at + "hh:mm:ss".length();
        for (int i = point + 1, weight = 100_000;
                i < text.length && text[point] == '.' && text[i] >= '0';
                i++, weight /= 10) {
            microseconds += (long) weight * (text[i] - '0');
        }
        return microseconds;
    }

    /** What XML cannot hold is written as {@code _xHHHH_}, so text that looks like that has its underscore written so too. */
    private static Bytes escape(Bytes out, byte[] text) {
        int from = 0;
        for (int i = 0; i < text.length; i++) {
            int next = text[i] & 0xFF;
            boolean nonCharacter = next == 0xEF && text[i + 1] == (byte) 0xBF && (text[i + 2] & 0xFE) == 0xBE;
            boolean coded = (next < ' ' && next != '\t' && next != '\n')
                    || (next == '_' && i + 1 < text.length && text[i + 1] == 'x');
            if (nonCharacter || coded || next == '<' || next == '>' || next == '&') {
                out.add(text, from, i);
                if (nonCharacter) {
                    i += 2;
                    out.add(text[i] == (byte) 0xBE ? "_xFFFE_" : "_xFFFF_");
                } else {
                    out.add(
                            coded
                                    ? "_x00" + HexFormat.of().withUpperCase().toHexDigits((byte) next) + "_"
                                    : next == '<' ? "&lt;" : next == '>' ? "&gt;" : "&amp;");
                }
                from = i + 1;
            }
        }
        return out.add(text, from, text.length);
    }

    private static boolean isSpace(byte character) {
        return character >= 0 && character <= ' ';
    }

    private static int digits(byte[] text, int from, int to) {
        int number = 0;
        for (int i = from; i < to; i++) {
            number = 10 * number + text[i] - '0';
        }
        return number;
    }

    private static int indexOf(byte[] text, char wanted) {
        for (int i = 0; i < text.length; i++) {
            if (text[i] == wanted) {
                return i;
            }
        }
        return -1;
    }

    private static byte[] ascii(String text) {
        return text.getBytes(US_ASCII);
    }
}
