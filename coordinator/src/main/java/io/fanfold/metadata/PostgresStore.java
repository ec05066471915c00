package io.fanfold.metadata;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SystemSchema;
import java.sql.SQLException;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.postgresql.ds.PGSimpleDataSource;

/** The store as a table in the reference database, with optimistic transactions like FoundationDB's. */
final class PostgresStore implements MetadataStore {

    private final UUID id;
    private final HikariDataSource pool;
    private final PostgresListener listener;

    PostgresStore(Database reference, UUID id) {
        this.id = id;
        PGSimpleDataSource source = reference.dataSource();
        source.setSocketTimeout((int) TIMEOUT.toSeconds());
        HikariConfig config = new HikariConfig();
        config.setDataSource(source);
        config.setPoolName("metadata");
        config.setMaximumPoolSize(8);
        config.setMinimumIdle(1);
        config.setConnectionTimeout(1500);
        config.setValidationTimeout(1000);
        config.setInitializationFailTimeout(-1);
        config.setConnectionInitSql(reference.settings().sql() + "; SET idle_in_transaction_session_timeout = '10s'; "
                + SystemSchema.REFUSE_RECOVERY);
        pool = new HikariDataSource(config);
        listener = new PostgresListener(reference);
    }

    @Override
    public UUID id() {
        return id;
    }

    @Override
    public <T> T run(Function<MetadataTransaction, T> handler) {
        long deadline = System.nanoTime() + TIMEOUT.toNanos();
        for (int attempt = 1; ; attempt++) {
            Throwable failure = ErrorCode.OVERLOADED.error("Its transactions keep conflicting");
            try (PostgresTransaction transaction = new PostgresTransaction(borrow(), id, listener)) {
                T result = handler.apply(transaction);
                if (transaction.commit()) {
                    return result;
                }
            } catch (FanfoldException e) {
                if (!(e.getCause() instanceof SQLException)) {
                    throw e;
                } else if (e.kind() == ErrorCode.STORE_MOVED) {
                    throw e;
                } else if (e.kind() != ErrorCode.UNREACHABLE) {
                    throw MetadataStores.unavailable(e);
                }
                failure = e;
            } catch (SQLException e) {
                throw MetadataStores.unavailable(Objects.requireNonNullElse(e.getCause(), e));
            }
            if (System.nanoTime() > deadline) {
                throw MetadataStores.unavailable(failure);
            }
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(Math.min(attempt, 20) * 1_000_000L));
        }
    }

    @Override
    public void close() {
        listener.close();
        pool.close();
    }

    private Session borrow() throws SQLException {
        return new Session("the metadata store", pool.getConnection());
    }
}
