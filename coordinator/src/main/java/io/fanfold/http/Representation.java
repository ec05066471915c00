package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Row;
import io.fanfold.query.plan.Output;
import io.fanfold.query.plan.Plan;
import io.fanfold.render.Bytes;
import io.fanfold.render.CsvFormat;
import io.fanfold.render.JsonFormat;
import io.fanfold.render.RowFormat;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The form in which a client of the REST dialect wants rows. */
enum Representation {
    ARRAY(Exchange.JSON),
    OBJECT("application/vnd.pgrst.object+json; charset=utf-8"),
    CSV("text/csv; charset=utf-8");

    private static final Pattern QUALITY = Pattern.compile(";\\s*q=([01](?:\\.\\d{0,3})?)");

    private final String contentType;

    Representation(String contentType) {
        this.contentType = contentType;
    }

    static Representation of(Exchange exchange) {
        for (String header : List.of("Accept-Profile", "Content-Profile")) {
            String schema = exchange.context().header(header);
            if (schema != null && !schema.equals("public")) {
                throw ErrorCode.UNSUPPORTED
                        .error(header + " is not supported")
                        .withHint("Name such a table in the path, as schema.table.");
            }
        }
        String accept = exchange.header("Accept").toLowerCase(Locale.ROOT);
        Optional<Representation> plain = named(accept);
        if (plain.isPresent()) {
            return plain.get();
        }
        if (accept.contains("vnd.pgrst.plan") || accept.contains("geo+json") || accept.contains("nulls=stripped")) {
            throw ErrorCode.UNSUPPORTED.error("Accept: " + accept + " is not supported");
        }
        return Arrays.stream(accept.split(",", -1))
                .sorted(Comparator.comparingDouble(Representation::quality).reversed())
                .flatMap(item -> named(item.split(";", -1)[0].strip()).stream())
                .findFirst()
                .orElseThrow(() -> ErrorCode.NOT_ACCEPTABLE.error("None of these media types is available: " + accept));
    }

    String contentType() {
        return contentType;
    }

    Plan.Format format() {
        return this == CSV ? Plan.Format.CSV : Plan.Format.JSON;
    }

    RowFormat rowFormat(List<Output> outputs) {
        return this == CSV ? new CsvFormat(outputs, ',', false) : new JsonFormat(outputs);
    }

    /** Fails unless this form can hold so many rows. */
    void check(long rows) {
        if (this == OBJECT && rows != 1) {
            throw ErrorCode.NOT_ONE_ROW
                    .error("Cannot coerce the result to a single JSON object")
                    .withDetails("The result contains " + rows + " rows");
        }
    }

    Bytes render(List<Output> outputs, List<Row> rows, Allowance allowance) {
        check(rows.size());
        Bytes body = Bytes.chargedTo(allowance);
        if (this == OBJECT) {
            rowFormat(outputs).row(body, rows.get(0), true);
            return body;
        }
        return rowFormat(outputs).write(body, rows);
    }

    private static Optional<Representation> named(String type) {
        return switch (type) {
            case "", "*/*", "application/*", "application/json", "application/vnd.pgrst.array+json" ->
                Optional.of(ARRAY);
            case "application/vnd.pgrst.object+json", "application/vnd.pgrst.object" -> Optional.of(OBJECT);
            case "text/csv" -> Optional.of(CSV);
            default -> Optional.empty();
        };
    }

    private static double quality(String item) {
        Matcher quality = QUALITY.matcher(item);
        return quality.find() ? Double.parseDouble(quality.group(1)) : 1;
    }
}
