package io.fanfold.schema;

import io.fanfold.error.ErrorCode;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The text of a schema folder.
 *
 * @param scripts the SQL files by name
 */
public record SchemaFolder(String layoutText, SortedMap<String, String> scripts) {
    private static final long MAX_FILE_BYTES = 64L << 20;
    private static final Pattern SCRIPT_NAME =
            Pattern.compile("(V\\d+(?:[._]\\d+)*|R)__(.*)\\.sql", Pattern.CASE_INSENSITIVE);

    public static SchemaFolder read(Path folder) {
        if (!Files.isRegularFile(folder.resolve(Layout.FILE))) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error("There is no " + Layout.FILE + " in " + folder)
                    .withHint("A schema folder holds " + Layout.FILE + " and SQL files named like V1__tables.sql.");
        }
        SortedMap<String, String> scripts = new TreeMap<>();
        try (Stream<Path> files = Files.walk(folder.toRealPath())) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                String name = file.getFileName().toString();
                boolean hidden = ("/" + folder.toRealPath().relativize(file)).contains("/.");
                if (!hidden
                        && name.toLowerCase(Locale.ROOT).endsWith(".sql")
                        && scripts.put(scriptName(name), text(file)) != null) {
                    throw ErrorCode.SCHEMA_REFUSED.error("Two files in " + folder + " are named " + name);
                }
            }
            if (scripts.isEmpty()) {
                throw ErrorCode.SCHEMA_REFUSED.error("There is no SQL file named like V1__tables.sql in " + folder);
            }
            SchemaFolder schema = new SchemaFolder(text(folder.resolve(Layout.FILE)), scripts);
            schema.layout();
            return schema;
        } catch (IOException e) {
            throw ErrorCode.SCHEMA_REFUSED.error("Cannot read " + folder).withDetails(e.toString());
        }
    }

    public Layout layout() {
        return Layout.parse(layoutText);
    }

    private static String scriptName(String fileName) {
        Matcher parts = SCRIPT_NAME.matcher(fileName);
        if (!parts.matches()) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error(fileName + " is not named as a migration")
                    .withHint(
                            "Name it V<number>__<description>.sql, with two underscores, or move it out of the folder.");
        }
        return parts.group(1).toUpperCase(Locale.ROOT) + "__" + parts.group(2) + ".sql";
    }

    private static String text(Path file) throws IOException {
        if (Files.size(file) > MAX_FILE_BYTES) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error(file + " is larger than 64 MB")
                    .withHint("Split it into several files.");
        }
        try {
            return Files.readString(file).replaceFirst("^\uFEFF", "").replaceAll("\r\n?", "\n");
        } catch (CharacterCodingException e) {
            throw ErrorCode.SCHEMA_REFUSED.error(file + " is not UTF-8 text").withHint("Save it as UTF-8.");
        }
    }
}
