package io.fanfold.query.plan;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Sql;
import io.fanfold.schema.ColumnType;

/** One field of the answer's rows. */
public record Output(String name, Expression value) {
    private static final int LONGEST_NAME_BYTES = 63;

    public Output {
        if (name.length() > LONGEST_NAME_BYTES / 3 && name.getBytes(UTF_8).length > LONGEST_NAME_BYTES) {
            throw ErrorCode.BAD_PARAMETER.error("A name in select can have at most " + LONGEST_NAME_BYTES + " bytes");
        }
    }

    public ColumnType.Kind kind() {
        return value.type().kind();
    }

    /** As it is needed for a JSON answer: PostgreSQL renders the types that Fanfold does not know. */
    Output forJson() {
        return kind() != ColumnType.Kind.OTHER
                ? this
                : new Output(
                        name, Expression.of(new Sql("to_json(").add(value.sql()).add(")"), ColumnType.JSON));
    }
}
