package io.fanfold.error;

/** Why a call failed. Where PostgREST or PostgreSQL has a code for the cause, clients get that code. */
public enum ErrorCode {
    BAD_PARAMETER(400, "PGRST100"),
    BAD_BODY(400, "PGRST102"),
    BAD_RANGE(416, "PGRST103"),
    METHOD_NOT_ALLOWED(405, "PGRST117"),
    NOT_ACCEPTABLE(406, "PGRST107"),
    UNSUPPORTED_MEDIA_TYPE(415, "PGRST107"),
    NOT_EMBEDDED(400, "PGRST108"),
    NOT_ONE_ROW(406, "PGRST116"),
    BAD_PREFERENCE(400, "PGRST122"),
    TOO_MANY_AFFECTED(400, "PGRST124"),
    UNKNOWN_PATH(404, "PGRST125"),
    UNSUPPORTED(400, "PGRST127"),
    NO_RELATIONSHIP(400, "PGRST200"),
    AMBIGUOUS_RELATIONSHIP(300, "PGRST201"),
    UNKNOWN_BODY_COLUMN(400, "PGRST204"),
    UNKNOWN_TABLE(404, "PGRST205"),
    UNAUTHORIZED(401, "PGRST301"),
    UNREACHABLE(503, "PGRST000"),
    OVERLOADED(503, "PGRST003"),
    UNKNOWN_COLUMN(400, "42703"),
    MISSING_FILTER(400, "21000"),
    FORBIDDEN(403, "42501"),
    DEADLINE(504, "57014"),

    /** The next three are a database's own refusals, and carry its SQLSTATE in place of these codes. */
    REJECTED(400, "22000"),
    CONSTRAINT_CONFLICT(409, "23000"),
    DATABASE_FAULT(500, "XX000"),

    STALE_VIEW(503, "FF001"),
    READ_ONLY(409, "FF002"),
    MISCONFIGURED(409, "FF003"),
    SCHEMA_REFUSED(400, "FF004"),
    MIGRATION_FAILED(400, "FF005"),
    BAD_CURSOR(400, "FF006"),
    OUT_OF_SYNC(410, "FF007"),
    BAD_ID(400, "FF008"),
    CROSS_SHARD(409, "FF009"),
    NO_SHARD(503, "FF010"),
    STORE_UNAVAILABLE(503, "FF011"),
    NOT_FOUND(404, "FF012"),
    CONFLICT(409, "FF013"),
    PRECONDITION_FAILED(412, "FF014"),
    TOO_LARGE(413, "FF015"),
    KEY_REUSED(422, "FF016"),
    OUTCOME_UNKNOWN(504, "FF017"),
    STORE_MOVED(503, "FF018"),
    INTERNAL(500, "FF099");

    private final int httpStatus;
    private final String code;

    ErrorCode(int httpStatus, String code) {
        this.httpStatus = httpStatus;
        this.code = code;
    }

    public int httpStatus() {
        return httpStatus;
    }

    public String code() {
        return code;
    }

    /** An exception of this kind, whose message is {@code message}. */
    public FanfoldException error(String message) {
        return new FanfoldException(this, code, message);
    }
}
