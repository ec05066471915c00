package io.fanfold.http;

import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import io.fanfold.query.Count;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** The {@code Prefer} header. */
record Preferences(Map<String, String> values) {
    private static final Map<String, Pattern> SUPPORTED = Map.of(
            "return", Pattern.compile("minimal|headers-only|representation"),
            "count", Pattern.compile("exact|planned|estimated"),
            "resolution", Pattern.compile("merge-duplicates|ignore-duplicates"),
            "missing", Pattern.compile("default|null"),
            "handling", Pattern.compile("strict|lenient"),
            "max-affected", Pattern.compile("\\d{1,18}"),
            "tx", Pattern.compile("commit"),
            "timezone", Pattern.compile("(?i)(Etc/)?UTC"));

    static Preferences of(Exchange exchange) {
        Map<String, String> values = new LinkedHashMap<>();
        List<String> unknown = new ArrayList<>();
        for (String item : exchange.header("Prefer").split(",", -1)) {
            String[] pair = item.split("=", 2);
            String name = pair[0].strip().toLowerCase(Locale.ROOT);
            Pattern supported = SUPPORTED.get(name);
            if (supported != null
                    && pair.length == 2
                    && supported.matcher(pair[1].strip()).matches()) {
                values.putIfAbsent(name, pair[1].strip());
            } else if (name.equals("tx") || name.equals("timezone")) {
                // To ignore these would commit what was meant as a trial, or show other times.
                throw ErrorCode.UNSUPPORTED.error("Prefer: " + item.strip() + " is not supported");
            } else if (!name.isEmpty()) {
                unknown.add(item.strip());
            }
        }
        Preferences preferences = new Preferences(values);
        if (!unknown.isEmpty() && preferences.has("handling", "strict")) {
            throw ErrorCode.BAD_PREFERENCE.error("Unknown preferences: " + String.join(", ", unknown));
        }
        return preferences;
    }

    boolean has(String name, String value) {
        return value.equals(values.get(name));
    }

    /** An estimate may be exact. */
    Count count() {
        return !values.containsKey("count") ? Count.NONE : has("count", "planned") ? Count.PLANNED : Count.EXACT;
    }

    long mostAffected() {
        return values.containsKey("max-affected") ? Long.parseLong(values.get("max-affected")) : Long.MAX_VALUE;
    }

    Map<String, String> appliedHeader() {
        return values.isEmpty()
                ? Map.of()
                : Map.of(
                        "Preference-Applied",
                        values.entrySet().stream()
                                .map(entry -> entry.getKey() + "=" + entry.getValue())
                                .collect(joining(", ")));
    }
}
