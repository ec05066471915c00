package io.fanfold.fanout;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.pool.HikariPool;
import io.fanfold.background.Repeater;
import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.database.SqlErrors;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.SystemSchema;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.jdbc.PreferQueryMode;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A shard or the reference database, as this coordinator reaches it: its pools, and whether it answers. */
public final class Node implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Node.class);
    private static final Duration PROBE_INTERVAL = Duration.ofMillis(500);
    private static final Duration RETRY_INTERVAL = Duration.ofMillis(250);
    private static final Duration PROBE_PATIENCE = Duration.ofSeconds(3);
    private static final Duration LONGEST_POOL_WAIT = Duration.ofSeconds(5);
    private static final long POOL_WAIT_SLICE_MILLIS = 50;

    private final String name;
    private final SystemSchema.Identity identity;
    private final Database database;
    private final int poolSize;
    private final Duration requestTimeout;
    private final Consumer<Allowance> awaitLease;
    private final Map<Lane, HikariPool> pools = new ConcurrentHashMap<>();
    private final Tally tally = new Tally(new LongAdder(), new LongAdder(), new LongAdder());
    private final Repeater prober;
    private volatile @Nullable Session probeSession;
    private volatile @Nullable FanfoldException outage;
    private volatile boolean closed;

    /** What has run on this database. A statement's time includes any wait for those that it overlaps. */
    public record Tally(LongAdder statements, LongAdder nanos, LongAdder errors) {}

    /** @param awaitLease returns once the map that named this database is known to be recent, or this node is retired */
    public Node(
            String name,
            SystemSchema.Identity identity,
            Database database,
            int poolSize,
            Duration requestTimeout,
            Consumer<Allowance> awaitLease) {
        this.awaitLease = awaitLease;
        this.requestTimeout = requestTimeout;
        this.name = name;
        this.identity = identity;
        this.database = database;
        this.poolSize = poolSize;
        prober = Repeater.start("probe of " + database.label(), RETRY_INTERVAL, this::watch);
    }

    public String name() {
        return name;
    }

    public int seed() {
        return identity.seed();
    }

    public Database database() {
        return database;
    }

    public Tally tally() {
        return tally;
    }

    public boolean isReachable() {
        return outage == null;
    }

    /** How many connections are borrowed now. */
    public int borrowed() {
        return pools.values().stream()
                .mapToInt(HikariPool::getActiveConnections)
                .sum();
    }

    /** Whether all of the lane's connections are borrowed now. */
    public boolean isBusy(Lane lane) {
        HikariPool pool = pools.get(lane);
        return pool != null && pool.getActiveConnections() >= lane.size(poolSize);
    }

    /** Runs a little work on an {@link Lane#ERRAND} connection. */
    public <T> T errand(Allowance allowance, Function<Link, T> work) {
        try (Lease lease = new Lease(List.of(this), Lane.ERRAND, allowance)) {
            return work.apply(lease.link(0));
        }
    }

    Connection borrow(Lane lane, Allowance allowance) {
        long start = System.nanoTime();
        while (true) {
            FanfoldException down = outage;
            if (down != null) {
                throw ErrorCode.UNREACHABLE
                        .error("Cannot reach " + database.label())
                        .withDetails(down.details());
            } else if (closed) {
                throw retired();
            }
            try {
                return pools.computeIfAbsent(lane, this::openPool).getConnection(POOL_WAIT_SLICE_MILLIS);
            } catch (SQLException e) {
                if (e.getCause() != null) {
                    prober.wake();
                }
                if (allowance.isExpired()
                        || System.nanoTime() - start > LONGEST_POOL_WAIT.toNanos()
                        || Thread.currentThread().isInterrupted()) {
                    throw ErrorCode.OVERLOADED
                            .error("No connection to " + database.label() + " came free in time")
                            .withDetails(
                                    e.getCause() == null ? null : e.getCause().getMessage());
                }
            }
        }
    }

    /** Call with the connection in hand: a request that was frozen may have opened it to a primary that has since been replaced. */
    void requireCurrent(Allowance allowance) {
        awaitLease.accept(allowance);
        if (closed) {
            throw retired();
        }
    }

    private FanfoldException retired() {
        return ErrorCode.STALE_VIEW.error("The shard map has changed for " + database.label());
    }

    /** A connection broke. Its siblings are likely dead too, and the probe will tell whether the server is. */
    void suspect() {
        pools.values().forEach(HikariPool::softEvictConnections);
        prober.wake();
    }

    /** Closes in the background, once the requests that still use this node have ended. */
    public void retire() {
        closed = true;
        Thread closer = new Thread(
                () -> {
                    while (borrowed() > 0 && isReachable()) {
                        LockSupport.parkNanos(PROBE_INTERVAL.toNanos());
                    }
                    close();
                },
                "fanfold retiring " + name);
        closer.setDaemon(true);
        closer.start();
    }

    @Override
    public void close() {
        closed = true;
        prober.stop();
        Optional.ofNullable(probeSession).ifPresent(Session::abort);
        prober.close();
        closePools();
    }

    /** Between its checks it listens on the connection, and so knows at once when the server dies. */
    private void watch() {
        try (Session session = identity.connect(database, PROBE_PATIENCE)) {
            probeSession = session;
            if (outage != null) {
                LOG.info("Reached {} again", database.label());
                // A pool that has been failing waits up to five seconds before it tries again; a new one does not.
                closePools();
                outage = null;
            }
            while (!Thread.currentThread().isInterrupted()) {
                session.awaitNotification(PROBE_INTERVAL);
            }
        } catch (FanfoldException e) {
            // A connection that was closed may have been ended alone, which the next try shows.
            boolean wasClosed = probeSession != null
                    && !(e.getCause() != null && e.getCause().getCause() instanceof SocketTimeoutException);
            probeSession = null;
            if (wasClosed) {
                suspect();
                return;
            }
            outage = e.kind() == ErrorCode.UNREACHABLE ? e : SqlErrors.unreachable(database.label(), e);
            throw e;
        }
    }

    private HikariPool openPool(Lane lane) {
        PGSimpleDataSource source = database.dataSource();
        source.setSocketFactory(Wire.class.getName());
        TlsWire.install(source);
        // Each connection keeps the text of its statements, which a long URL makes long.
        source.setPreparedStatementCacheSizeMiB(1);
        source.setPreferQueryMode(PreferQueryMode.EXTENDED_FOR_PREPARED);
        HikariConfig config = new HikariConfig();
        config.setDataSource(source);
        config.setPoolName(name + " " + lane);
        config.setMaximumPoolSize(lane.size(poolSize));
        config.setMinimumIdle(lane == Lane.REQUEST ? 1 : 0);
        config.setConnectionTimeout(PROBE_PATIENCE.toMillis());
        config.setValidationTimeout(1000);
        config.setInitializationFailTimeout(-1);
        config.setExceptionOverride(new KeepLiveConnections());
        // The timeout frees the locks of a coordinator that freezes within a transaction.
        config.setConnectionInitSql(database.settings().sql()
                + "; SET client_min_messages = error; SET idle_in_transaction_session_timeout = "
                + (lane == Lane.REQUEST ? requestTimeout.plusSeconds(5).toMillis() : 0) + "; " + identity.check());
        config.validate();
        return new HikariPool(config);
    }

    private void closePools() {
        for (Lane lane : Lane.values()) {
            HikariPool pool = pools.remove(lane);
            try {
                if (pool != null) {
                    pool.shutdown();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
