package io.fanfold.write;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.schema.Column;
import java.io.IOException;

/** Finds the rows of a JSON body. They stay the client's own text, which PostgreSQL parses, so no value changes on the way. */
final class JsonBody {
    private static final JsonFactory JSON = JsonFactory.builder()
            // The factory would keep the keys of all bodies, whatever their length.
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(200)
                    .maxNumberLength(200_000)
                    .build())
            .build();

    private JsonBody() {}

    /** Reads one object, or an array of them. */
    static BodyRows read(String body, RowCollector rows) {
        try (JsonParser parser = JSON.createParser(body)) {
            boolean array = parser.nextToken() == JsonToken.START_ARRAY;
            if (array) {
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    readRow(parser, rows);
                }
            } else {
                readRow(parser, rows);
            }
            if (parser.nextToken() != null) {
                throw ErrorCode.BAD_BODY
                        .error("The body goes on after its JSON value")
                        .withHint("Put several rows into one array.");
            }
            return rows.finish(JsonText.of(body), new BodyRows.Objects(array));
        } catch (IOException e) {
            throw Json.malformed(e);
        }
    }

    private static void readRow(JsonParser parser, RowCollector rows) throws IOException {
        rows.startRow(0);
        if (parser.currentToken() != JsonToken.START_OBJECT) {
            throw ErrorCode.BAD_BODY
                    .error("The body must be a JSON object, or an array of objects")
                    .withDetails(rows.rowName() + " is not an object.");
        }
        int start = (int) parser.currentTokenLocation().getCharOffset();
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            Column wanted = rows.key(key);
            parser.nextToken();
            if (wanted == null) {
                parser.skipChildren();
            } else {
                readValue(parser, wanted, rows);
            }
        }
        rows.endRow(start, (int) parser.currentTokenLocation().getCharOffset() + 1);
    }

    private static void readValue(JsonParser parser, Column column, RowCollector rows) throws IOException {
        rows.value(column, parser.currentToken() == JsonToken.VALUE_NULL ? null : parser.getText());
        if (parser.currentToken() == JsonToken.START_ARRAY) {
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                readValue(parser, column, rows);
            }
        } else {
            parser.skipChildren();
        }
    }
}
