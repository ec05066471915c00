package io.fanfold.write;

import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The name under which a database holds its part of a transaction. Names are shared by all databases of a server. */
record PreparedName(UUID transaction, int seed) {
    private static final Pattern FORMAT = Pattern.compile("fanfold_([\\p{XDigit}-]{36})_(-?\\d+)");
    /** Someone else has finished it, or is finishing it now. */
    private static final Set<String> ALREADY_DONE = Set.of("42704", "55000");

    static Optional<PreparedName> parse(String name) {
        Matcher parts = FORMAT.matcher(name);
        return parts.matches()
                ? Optional.of(new PreparedName(UUID.fromString(parts.group(1)), Integer.parseInt(parts.group(2))))
                : Optional.empty();
    }

    void prepare(Session session) {
        session.execute("PREPARE TRANSACTION " + quoted());
    }

    void finish(Session session, boolean commit) {
        try {
            session.execute((commit ? "COMMIT" : "ROLLBACK") + " PREPARED " + quoted());
        } catch (FanfoldException e) {
            if (!ALREADY_DONE.contains(e.code())) {
                throw e;
            }
        }
    }

    private String quoted() {
        return "'fanfold_" + transaction + "_" + seed + "'";
    }
}
