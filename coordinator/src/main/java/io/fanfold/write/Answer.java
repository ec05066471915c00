package io.fanfold.write;

import java.util.LinkedHashMap;
import java.util.Map;

/** A complete HTTP answer. A write builds it before it commits, so that an idempotency key can keep it. */
public record Answer(int status, Map<String, String> headers, byte[] body) {
    Answer with(String header, String value) {
        Map<String, String> more = new LinkedHashMap<>(headers);
        more.put(header, value);
        return new Answer(status, more, body);
    }
}
