package io.fanfold.fanout;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * A row as PostgreSQL's text output, in UTF-8 and not yet decoded.
 *
 * @param source the position of its database in the lease that read it
 */
public record Row(int source, byte[] @Nullable [] fields) {
    public byte @Nullable [] field(int column) {
        return fields[column];
    }

    public @Nullable String text(int column) {
        return fields[column] == null ? null : new String(fields[column], UTF_8);
    }

    public long number(int column) {
        return Long.parseLong(requireNonNull(text(column)));
    }

    /** About how much memory the row holds. */
    public long bytes() {
        long bytes = 0;
        for (byte[] field : fields) {
            bytes += field == null ? 0 : field.length;
        }
        return bytes + 8L * fields.length;
    }
}
