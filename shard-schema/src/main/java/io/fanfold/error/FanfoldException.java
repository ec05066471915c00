package io.fanfold.error;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** A failure that a user can act on: what went wrong, the particulars, and the remedy. */
public final class FanfoldException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final ErrorCode kind;
    private final String code;
    private @Nullable String details;
    private @Nullable String hint;

    public FanfoldException(ErrorCode kind, String code, String message) {
        super(message);
        this.kind = kind;
        this.code = code;
    }

    public FanfoldException withDetails(@Nullable String details) {
        this.details = details;
        return this;
    }

    public FanfoldException withHint(@Nullable String hint) {
        this.hint = hint;
        return this;
    }

    public FanfoldException causedBy(Throwable cause) {
        initCause(cause);
        return this;
    }

    public ErrorCode kind() {
        return kind;
    }

    public String code() {
        return code;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }

    public @Nullable String details() {
        return details;
    }

    public @Nullable String hint() {
        return hint;
    }

    /** Message, details and hint, each on its own line. */
    public String describe() {
        return getMessage() + (details == null ? "" : "\n" + details) + (hint == null ? "" : "\n" + hint);
    }
}
