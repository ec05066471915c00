package io.fanfold.database;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Text that is long enough to live in a file beside the class that uses it. */
public final class Resource {
    private Resource() {}

    public static String read(Class<?> owner, String name) {
        try (InputStream stream = requireNonNull(owner.getResourceAsStream(name), name)) {
            return new String(stream.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
