package io.fanfold.query.plan;

import io.fanfold.error.ErrorCode;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import java.util.function.Predicate;

/** Refuses the values that PostgREST would pass through a domain's cast, and that would so mean something else here. */
public final class DomainCasts {
    private DomainCasts() {}

    public static void checkBody(Column column) {
        check(column.name(), column.type(), ColumnType.Domain::castsFromJson, "from json", "Leave it out of the body");
    }

    static void checkFilter(String name, ColumnType type) {
        check(name, type, ColumnType.Domain::castsFromText, "from text", "Filter on another column");
    }

    static Output checkOutput(Output output) {
        check(
                output.name(),
                output.value().type(),
                ColumnType.Domain::castsToJson,
                "to json",
                "Leave it out of select, ask for the stored value with ::text");
        return output;
    }

    private static void check(
            String name, ColumnType type, Predicate<ColumnType.Domain> hasCast, String direction, String remedy) {
        ColumnType.Domain domain = type.domain();
        if (domain != null && hasCast.test(domain)) {
            throw ErrorCode.UNSUPPORTED
                    .error("\"" + name + "\" is of the domain " + domain.sql() + ", whose cast " + direction
                            + " is not supported")
                    .withHint(remedy + ", or drop the cast in a migration.");
        }
    }
}
