package io.fanfold.database;

import java.util.Optional;
import org.postgresql.jdbcurlresolver.PgPassParser;

/** Where database passwords come from. */
@FunctionalInterface
public interface Passwords {
    Optional<String> of(DatabaseUrl url);

    /** {@code PGPASSWORD}, or else the pgpass file, as in libpq. */
    static Passwords fromEnvironment() {
        return url -> Optional.ofNullable(System.getenv("PGPASSWORD"))
                .filter(password -> !password.isEmpty())
                .or(() -> Optional.ofNullable(PgPassParser.getPassword(
                        url.host(), Integer.toString(url.port()), url.database(), url.user())));
    }
}
