package io.fanfold.schema;

import static java.util.Objects.requireNonNull;

import java.io.Reader;
import java.io.StringReader;
import java.util.Arrays;
import java.util.Collection;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.flywaydb.core.api.ResourceProvider;
import org.flywaydb.core.api.resource.LoadableResource;
import org.jspecify.annotations.Nullable;

/** Hands Flyway the scripts of a {@link SchemaFolder}, which need not be on this machine's disk. */
record ScriptResources(SchemaFolder folder) implements ResourceProvider {
    private static final String FILLER = "(?:\\s|--[^\\n]*+)*+";
    private static final Pattern OPENING = Pattern.compile(
            "\\A(" + FILLER + ")(?:BEGIN(?: TRANSACTION| WORK)?|START TRANSACTION) *;", Pattern.CASE_INSENSITIVE);
    private static final Pattern CLOSING = Pattern.compile(
            "\\b(?:COMMIT|END)(?: TRANSACTION| WORK)? *;?(?=" + FILLER + "\\z)", Pattern.CASE_INSENSITIVE);

    @Override
    public @Nullable LoadableResource getResource(String name) {
        String text = folder.scripts().get(name);
        return text == null ? null : new Script(name, withoutOwnTransaction(text));
    }

    @Override
    public Collection<LoadableResource> getResources(String prefix, String[] suffixes) {
        return folder.scripts().keySet().stream()
                .filter(name ->
                        name.startsWith(prefix) && Arrays.stream(suffixes).anyMatch(name::endsWith))
                .map(name -> requireNonNull(getResource(name)))
                .toList();
    }

    /** Each script runs in a transaction anyway, which must stay open until every database has run it. */
    private static String withoutOwnTransaction(String text) {
        Matcher opening = OPENING.matcher(text);
        return opening.find() ? CLOSING.matcher(opening.replaceFirst("$1")).replaceFirst("") : text;
    }

    private static final class Script extends LoadableResource {
        private final String name;
        private final String text;

        Script(String name, String text) {
            this.name = name;
            this.text = text;
        }

        @Override
        public Reader read() {
            return new StringReader(text);
        }

        @Override
        public String getAbsolutePath() {
            return name;
        }

        @Override
        public String getAbsolutePathOnDisk() {
            return name;
        }

        @Override
        public String getFilename() {
            return name;
        }

        @Override
        public String getRelativePath() {
            return name;
        }
    }
}
