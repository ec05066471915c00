package io.fanfold.query.merge;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.error.ErrorCode;
import io.fanfold.schema.ColumnType;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.UUID;

/** PostgreSQL's order of values, computed on their text output without decoding it where that is possible. */
final class ValueOrder {
    private ValueOrder() {}

    static Optional<Comparator<byte[]>> of(ColumnType type) {
        return Optional.ofNullable(
                switch (type.kind()) {
                    case INTEGER, NUMERIC -> ValueOrder::decimals;
                    case FLOAT -> Comparator.comparingDouble(ValueOrder::asDouble);
                    case DATE, TIMESTAMP, TIMESTAMPTZ -> ValueOrder::dates;
                    // These print with fixed widths or as hex, and UTF-8 bytes sort as their code points do.
                    case BOOLEAN, TIME, UUID, BYTEA -> Arrays::compareUnsigned;
                    case TEXT -> type.codePointOrder() ? Arrays::compareUnsigned : null;
                    case ENUM -> Comparator.comparingInt(label -> ordinal(type, label));
                    case PADDED_TEXT, JSON, JSONB, OTHER -> null;
                });
    }

    private static int decimals(byte[] a, byte[] b) {
        int kind = decimalKind(a);
        if (kind != decimalKind(b) || Math.abs(kind) > 1) {
            return Integer.compare(kind, decimalKind(b));
        }
        int point = indexOf(a, '.');
        int result = Integer.compare(point, indexOf(b, '.'));
        for (int i = 0; result == 0 && i < Math.max(a.length, b.length); i++) {
            result = i == point ? 0 : (i < a.length ? a[i] : '0') - (i < b.length ? b[i] : '0');
        }
        return kind * result;
    }

    /** From -Infinity through negative, not negative and Infinity to NaN. */
    private static int decimalKind(byte[] text) {
        return switch (text[0]) {
            case '-' -> text[1] == 'I' ? -2 : -1;
            case 'I' -> 2;
            case 'N' -> 3;
            default -> 1;
        };
    }

    /** Java, like PostgreSQL, puts NaN last. Adding zero makes -0 equal 0. */
    private static double asDouble(byte[] text) {
        return Double.parseDouble(new String(text, US_ASCII)) + 0.0;
    }

    /** After the year, ISO text sorts as its bytes do: a fraction's point is above the zone's plus and the era's space. */
    private static int dates(byte[] a, byte[] b) {
        int era = era(a);
        if (era != era(b) || Math.abs(era) > 1) {
            return Integer.compare(era, era(b));
        }
        int digits = indexOf(a, '-');
        int years = digits == indexOf(b, '-') ? Arrays.compare(a, 0, digits, b, 0, digits) : digits - indexOf(b, '-');
        return years != 0 ? era * years : Arrays.compare(a, b);
    }

    /** From -infinity through BC and AD to infinity. */
    private static int era(byte[] text) {
        return switch (text[text.length - 1]) {
            case 'y' -> text[0] == '-' ? -2 : 2;
            case 'C' -> -1;
            default -> 1;
        };
    }

    private static int ordinal(ColumnType type, byte[] label) {
        int ordinal = type.labels().indexOf(new String(label, UTF_8));
        if (ordinal < 0) {
            throw ErrorCode.STALE_VIEW.error("A shard has a value of " + type.sql() + " that no migration added");
        }
        return ordinal;
    }

    private static int indexOf(byte[] text, char wanted) {
        int index = 0;
        while (index < text.length && text[index] != wanted) {
            index++;
        }
        return index;
    }
}
