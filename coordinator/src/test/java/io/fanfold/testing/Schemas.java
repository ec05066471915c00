package io.fanfold.testing;

import io.fanfold.schema.Layout;
import io.fanfold.schema.SchemaFolder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Schema folders for tests. */
public final class Schemas {
    public static final SchemaFolder SHOP = SchemaFolder.read(Path.of("../examples/shop"));
    public static final SchemaFolder TYPES = SchemaFolder.read(Path.of("src/test/resources/types"));
    public static final SchemaFolder LIBRARY = SchemaFolder.read(Path.of("src/test/resources/library"));

    private Schemas() {}

    public static SchemaFolder of(String layout, String... scripts) {
        return plus(new SchemaFolder(layout, new TreeMap<>()), layout, scripts);
    }

    /** The folder with further scripts, and with another layout. */
    public static SchemaFolder plus(SchemaFolder folder, String layout, String... scripts) {
        SortedMap<String, String> all = new TreeMap<>(folder.scripts());
        Arrays.stream(scripts).forEach(script -> all.put("V" + (all.size() + 1) + "__step.sql", script));
        return new SchemaFolder(layout, all);
    }

    public static Path write(SchemaFolder folder) {
        try {
            Path path = Files.createDirectories(TestServers.newPath());
            Files.writeString(path.resolve(Layout.FILE), folder.layoutText());
            for (Map.Entry<String, String> script : folder.scripts().entrySet()) {
                Files.writeString(path.resolve(script.getKey()), script.getValue());
            }
            return path;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
