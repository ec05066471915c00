package io.fanfold.write;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * One JSON object of a request. It stays the client's own text, which PostgreSQL parses, so no value changes on the way.
 *
 * @param ids the text of the values that route the row; null for a JSON null
 */
record BodyRow(String json, List<String> keys, Map<String, @Nullable String> ids) {
    static final int MOST_ROWS = 100_000;
    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(200)
                    .maxNumberLength(200_000)
                    .build())
            .build();

    /** Reads one object, or an array of them. */
    static List<BodyRow> parse(String body, List<String> idColumns) {
        List<BodyRow> rows = new ArrayList<>();
        try (JsonParser parser = JSON.createParser(body)) {
            JsonToken first = parser.nextToken();
            if (first == JsonToken.START_ARRAY) {
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    if (rows.size() == MOST_ROWS) {
                        throw ErrorCode.TOO_LARGE.error("A request can have at most " + MOST_ROWS + " rows");
                    }
                    rows.add(read(
                            parser,
                            body,
                            idColumns,
                            rows.isEmpty()
                                    ? List.of()
                                    : rows.get(rows.size() - 1).keys()));
                }
            } else {
                rows.add(read(parser, body, idColumns, List.of()));
            }
            if (parser.nextToken() != null) {
                throw ErrorCode.BAD_BODY
                        .error("The body goes on after its JSON value")
                        .withHint("Put several rows into one array.");
            }
        } catch (IOException e) {
            throw Json.malformed(e);
        }
        return rows;
    }

    /** The value of an ID column, unless it is missing or null. */
    OptionalLong id(String column) {
        String text = ids.get(column);
        if (text == null) {
            return OptionalLong.empty();
        }
        try {
            return OptionalLong.of(Long.parseLong(text.strip()));
        } catch (NumberFormatException e) {
            throw new FanfoldException(
                    ErrorCode.REJECTED,
                    "22P02",
                    "\"" + column + "\" must be an ID, a whole number, and not "
                            + text.substring(0, Math.min(text.length(), 40)));
        }
    }

    /** Writes the object with one more member. Where a key comes twice, PostgreSQL takes the last. */
    void appendWith(StringBuilder out, String quotedKey, long value) {
        out.append(json, 0, json.length() - 1)
                .append(keys.isEmpty() ? "" : ",")
                .append(quotedKey)
                .append(':')
                .append(value)
                .append('}');
    }

    private static BodyRow read(JsonParser parser, String body, List<String> idColumns, List<String> previousKeys)
            throws IOException {
        if (parser.currentToken() != JsonToken.START_OBJECT) {
            throw ErrorCode.BAD_BODY.error("The body must be a JSON object, or an array of objects");
        }
        int start = (int) parser.currentTokenLocation().getCharOffset();
        List<String> keys = new ArrayList<>(previousKeys.size());
        Map<String, @Nullable String> ids = new HashMap<>(2);
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            keys.add(key);
            JsonToken value = parser.nextToken();
            if (idColumns.contains(key)) {
                ids.put(key, value == JsonToken.VALUE_NULL ? null : parser.getText());
            }
            parser.skipChildren();
        }
        int end = (int) parser.currentTokenLocation().getCharOffset() + 1;
        return new BodyRow(
                body.substring(start, end),
                keys.equals(previousKeys) ? previousKeys : keys,
                ids.isEmpty() ? Map.of() : ids);
    }
}
