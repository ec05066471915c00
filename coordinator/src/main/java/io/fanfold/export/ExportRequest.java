package io.fanfold.export;

import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.query.plan.Plan;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.syntax.Options;
import io.fanfold.query.syntax.Parameter;
import io.fanfold.query.syntax.Query;
import io.fanfold.topology.View;
import java.util.Locale;
import java.util.Set;

/**
 * @param query a feed's query string
 * @param raw whether a CSV has exact values for machines, rather than safe ones for spreadsheets
 */
public record ExportRequest(String table, String query, Format format, char separator, boolean raw) {
    private static final int LONGEST_QUERY = 80_000;
    private static final Set<String> PAGING = Set.of("page", "size", "cursor", "partial");
    private static final Set<String> OPTIONS = Set.of("page", "size", "cursor", "partial", "count", "plan", "explain");

    public enum Format {
        CSV("text/csv; charset=utf-8"),
        XLSX("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet");

        private final String contentType;

        Format(String contentType) {
            this.contentType = contentType;
        }

        public String contentType() {
            return contentType;
        }

        public String extension() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public ExportRequest {
        if (Json.write(query).length > LONGEST_QUERY) {
            throw ErrorCode.TOO_LARGE.error("An export's query can have at most " + LONGEST_QUERY + " bytes");
        } else if (",;\t|".indexOf(separator) < 0) {
            throw ErrorCode.BAD_BODY.error("separator must be a comma, a semicolon, a tab or |");
        }
    }

    Query parse() {
        Options options = Options.split(Parameter.parse(query.startsWith("?") ? query.substring(1) : query), OPTIONS);
        for (String name : options.byName().keySet()) {
            if (PAGING.contains(name)) {
                throw ErrorCode.BAD_PARAMETER
                        .error("An export has all the rows of its query, so it takes no " + name)
                        .withHint("To export only some, add a filter, or limit and offset.");
            }
        }
        return Query.parse(options.rest());
    }

    ReadPlan plan(View view) {
        return Plan.of(view, table, parse(), Plan.Format.TEXT).rows("an export");
    }
}
