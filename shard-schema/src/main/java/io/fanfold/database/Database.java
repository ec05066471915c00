package io.fanfold.database;

import java.sql.SQLException;
import java.time.Duration;
import javax.sql.DataSource;
import org.postgresql.ds.PGSimpleDataSource;

/** One database: what messages call it, where it is, and how to log in. */
public record Database(String label, DatabaseUrl url, Passwords passwords) {
    public static final String REFERENCE_LABEL = "the reference database";

    /** Makes every server print and parse values alike, whatever its own defaults. */
    public static final String SESSION_SETTINGS = "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY';"
            + " SET IntervalStyle = postgres; SET bytea_output = hex; SET extra_float_digits = 3;"
            + " SET standard_conforming_strings = on; SET default_transaction_isolation = 'read committed'";

    /** A new source, for the caller to adjust. Its connections still need {@link #SESSION_SETTINGS}. */
    public PGSimpleDataSource dataSource() {
        PGSimpleDataSource source = new PGSimpleDataSource();
        source.setUrl(url.jdbc());
        source.setUser(url.user());
        passwords.of(url).ifPresent(source::setPassword);
        source.setApplicationName("fanfold");
        source.setConnectTimeout(3);
        source.setLoginTimeout(5);
        source.setTcpKeepAlive(true);
        source.setBinaryTransfer(false);
        source.setAssumeMinServerVersion("15");
        return source;
    }

    /** A session whose statements may take as long as they need. */
    public Session connect() {
        return connect(Duration.ZERO);
    }

    /** A session that counts the server as unreachable once it has been silent for {@code patience}. */
    public Session connect(Duration patience) {
        PGSimpleDataSource source = dataSource();
        source.setSocketTimeout((int) patience.toSeconds());
        return connect(source);
    }

    public Session connect(DataSource source) {
        try {
            return new Session(label, source.getConnection()).begunWith(SESSION_SETTINGS);
        } catch (SQLException e) {
            throw SqlErrors.unreachable(label, e);
        }
    }
}
