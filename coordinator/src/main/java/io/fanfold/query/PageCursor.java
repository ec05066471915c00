package io.fanfold.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.syntax.Parameter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A place in a feed: the key of a row, in PostgreSQL's own text and so without loss. It needs no secret, because its
 * values only ever become parameters; a checksum catches damage.
 *
 * @param query a digest of the table, filters and order that it belongs to
 * @param missing the shards that an earlier page was read without
 */
record PageCursor(int query, boolean backward, List<@Nullable String> key, Set<String> missing) {
    private static final byte FORMAT = 1;

    static PageCursor parse(String text, int query, int keyCount) {
        PageCursor cursor;
        try {
            ByteBuffer bytes = ByteBuffer.wrap(Base64.getUrlDecoder().decode(text));
            if (bytes.getInt() != checksum(bytes.duplicate()) || bytes.get() != FORMAT) {
                throw damaged();
            }
            cursor =
                    new PageCursor(bytes.getInt(), bytes.get() != 0, readTexts(bytes), new TreeSet<>(readTexts(bytes)));
        } catch (RuntimeException e) {
            throw damaged();
        }
        if (cursor.query() != query || cursor.key().size() != keyCount) {
            throw ErrorCode.BAD_CURSOR
                    .error("The cursor belongs to another query")
                    .withHint("Send it with the same table, filters and order as the page that it came from.");
        }
        return cursor;
    }

    /** The order of the filters does not matter, and neither do the fields that are selected. */
    static int digest(ReadPlan plan, List<Parameter> parameters) {
        int digest = checksum(plan.source().table().name());
        for (Parameter parameter : parameters) {
            digest += parameter.name().equals("select") && !parameter.isFilter()
                    ? 0
                    : checksum(parameter.name() + "=" + parameter.value());
        }
        return digest;
    }

    @Override
    public String toString() {
        List<@Nullable String> names = new ArrayList<>(missing);
        ByteBuffer bytes = ByteBuffer.allocate(10 + room(key) + room(names));
        bytes.putInt(0).put(FORMAT).putInt(query).put((byte) (backward ? 1 : 0));
        writeTexts(bytes, key);
        writeTexts(bytes, names);
        bytes.flip().putInt(0, checksum(bytes.duplicate().position(Integer.BYTES)));
        return Base64.getUrlEncoder().withoutPadding().encodeToString(Arrays.copyOf(bytes.array(), bytes.limit()));
    }

    private static int room(List<@Nullable String> texts) {
        int room = Short.BYTES;
        for (String text : texts) {
            room += Integer.BYTES + (text == null ? 0 : 3 * text.length());
        }
        return room;
    }

    private static void writeTexts(ByteBuffer bytes, List<@Nullable String> texts) {
        bytes.putShort((short) texts.size());
        for (String text : texts) {
            byte[] encoded = text == null ? new byte[0] : text.getBytes(UTF_8);
            bytes.putInt(text == null ? -1 : encoded.length).put(encoded);
        }
    }

    private static List<@Nullable String> readTexts(ByteBuffer bytes) {
        List<@Nullable String> texts = new ArrayList<>();
        for (int count = bytes.getShort(); count > 0; count--) {
            int length = bytes.getInt();
            texts.add(
                    length < 0
                            ? null
                            : UTF_8.decode(bytes.slice(bytes.position(), length))
                                    .toString());
            bytes.position(bytes.position() + Math.max(length, 0));
        }
        return texts;
    }

    private static int checksum(String text) {
        return checksum(ByteBuffer.wrap(text.getBytes(UTF_8)));
    }

    private static int checksum(ByteBuffer bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return (int) crc.getValue();
    }

    private static FanfoldException damaged() {
        return ErrorCode.BAD_CURSOR.error("The cursor is damaged, or is not one that a feed gave");
    }
}
