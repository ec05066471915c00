package io.fanfold.database;

import java.sql.SQLException;
import java.time.Duration;
import javax.sql.DataSource;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.jdbc.PreferQueryMode;

/** One database: what messages call it, where it is, how to log in, and what its sessions set. */
public record Database(String label, DatabaseUrl url, Passwords passwords, SessionSettings settings) {
    public static final String REFERENCE_LABEL = "the reference database";

    public Database(String label, DatabaseUrl url, Passwords passwords) {
        this(label, url, passwords, SessionSettings.DEFAULT);
    }

    public Database with(SessionSettings other) {
        return new Database(label, url, passwords, other);
    }

    /** A new source, for the caller to adjust. Its connections still need the {@link #settings}. */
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

    /** A session for work that holds locks. The server ends it, and so frees them, if this process freezes. */
    public Session connectWithHeartbeat() {
        PGSimpleDataSource source = dataSource();
        // Plain statements then go out as they are written and in one message, which the idle timeouts cover whole.
        source.setPreferQueryMode(PreferQueryMode.EXTENDED_FOR_PREPARED);
        return Heartbeat.start(connect(source));
    }

    public Session connect(DataSource source) {
        try {
            return new Session(label, source.getConnection()).begunWith(settings.sql());
        } catch (SQLException e) {
            throw SqlErrors.unreachable(label, e);
        }
    }
}
