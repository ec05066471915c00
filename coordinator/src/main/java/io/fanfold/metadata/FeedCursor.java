package io.fanfold.metadata;

import com.apple.foundationdb.tuple.Versionstamp;
import io.fanfold.error.ErrorCode;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A place in one store's change feed: all changes through this versionstamp have been read. */
public record FeedCursor(UUID store, Versionstamp position) {
    private static final Pattern FORMAT =
            Pattern.compile("1\\.(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})\\.(\\p{XDigit}{24})");

    /** Reads a client's cursor, and refuses one that another store issued. */
    public static Versionstamp parse(String text, MetadataStore store) {
        Matcher parts = FORMAT.matcher(text);
        Versionstamp position =
                parts.matches() ? Versionstamp.fromBytes(HexFormat.of().parseHex(parts.group(2))) : null;
        if (position == null || !position.isComplete()) {
            throw ErrorCode.BAD_CURSOR.error("This is not a cursor of the change feed");
        }
        if (!UUID.fromString(parts.group(1)).equals(store.id())) {
            throw ChangeFeed.outOfSync("The cursor is from another metadata store");
        }
        return position;
    }

    @Override
    public String toString() {
        return "1." + store + "." + HexFormat.of().formatHex(position.getBytes());
    }
}
