package io.fanfold.database;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Records as JSON with snake-case names, for what Fanfold stores and answers. */
public final class Json {
    public static final ObjectMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
                    // The factory would keep the keys of all bodies, whatever their length.
                    .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                    .build())
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
            .build();

    private Json() {}

    public static byte[] write(Object value) {
        try {
            return MAPPER.writeValueAsBytes(value);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Reads a document that Fanfold or PostgreSQL wrote. */
    public static <T> T read(byte[] document, Class<T> type) {
        try {
            return MAPPER.readValue(document, type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The error for a client's body that does not parse. */
    public static FanfoldException malformed(IOException failure) {
        String details = failure.getMessage();
        if (failure instanceof JsonProcessingException known) {
            details = known.getOriginalMessage()
                            .replaceAll(" \\((start marker|for \\w+ starting) at .*|: enable `.*|, from `.*", "")
                    + (known.getLocation() == null
                            ? ""
                            : " at line " + known.getLocation().getLineNr() + ", column "
                                    + known.getLocation().getColumnNr());
        }
        return ErrorCode.BAD_BODY.error("The body is not valid JSON").withDetails(details);
    }
}
