package io.fanfold.schema;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.database.SqlErrors;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.MigrationInfo;
import org.flywaydb.core.api.callback.BaseCallback;
import org.flywaydb.core.api.callback.Context;
import org.flywaydb.core.api.callback.Event;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.flywaydb.database.postgresql.PostgreSQLConfigurationExtension;

/** Runs a schema folder's scripts on one database, through Flyway. */
public record Migrations(Database database, SchemaFolder folder) {
    private static final String HISTORY = "fanfold_schema_history";

    /** One script on one database. Unless it cannot run in a transaction, the session is inside that transaction. */
    public record Step(String script, Session session, boolean transactional) {}

    /** Work around each script. Throwing rolls a transactional script back. */
    public interface Hooks {
        default void before(Step step) {}

        default void after(Step step) {}
    }

    /** The scripts that have not run here, in the order in which they will. */
    public List<String> pending() {
        forgetFailures();
        return call(() -> Arrays.stream(configuration().load().info().pending())
                .map(MigrationInfo::getScript)
                .toList());
    }

    /** The newest version that has run on the session's database. */
    public static String version(Session session) {
        return session.text("SELECT coalesce((SELECT version FROM public." + HISTORY
                + " WHERE success AND version IS NOT NULL ORDER BY installed_rank DESC LIMIT 1), 'none')");
    }

    public void run(Hooks hooks) {
        forgetFailures();
        call(() -> configuration().callbacks(new Bridge(hooks)).load().migrate());
    }

    /** Fails if a script that has run here has been changed or removed since. */
    public void validate() {
        forgetFailures();
        call(() -> {
            configuration()
                    .ignoreMigrationPatterns("*:pending", "repeatable:missing")
                    .load()
                    .validate();
            return true;
        });
    }

    /**
     * Runs all scripts of a new database in one transaction, lets {@code check} look at the result, and rolls back. So
     * a schema that is refused leaves nothing behind, and its files can still be edited. Scripts that cannot share a
     * transaction are not rehearsed.
     */
    public void rehearse(Consumer<Session> check) {
        List<String> scripts = pending();
        FanfoldException enough = ErrorCode.MIGRATION_FAILED.error("The rehearsal is over");
        try {
            call(() -> configuration()
                    .group(true)
                    .callbacks(new Bridge(new Hooks() {
                        @Override
                        public void before(Step step) {
                            if (!step.transactional()) {
                                throw enough;
                            }
                        }

                        @Override
                        public void after(Step step) {
                            if (step.script().equals(scripts.get(scripts.size() - 1))) {
                                check.accept(step.session());
                                throw enough;
                            }
                        }
                    }))
                    .load()
                    .migrate());
        } catch (FanfoldException e) {
            // Flyway's own refusal to group has no SQLSTATE; 55P04 is an enum value used where it was added.
            if (!Set.of(ErrorCode.MIGRATION_FAILED.code(), "55P04").contains(e.code())) {
                throw e;
            }
        }
    }

    /** Records the folder's versions as run, on a database that already has their tables. */
    public void baseline(String version) {
        call(() -> configuration().baselineVersion(version).load().baseline());
    }

    /** A script that failed outside a transaction is recorded as failed, and should be tried again. */
    private void forgetFailures() {
        try (Session session = database.connect()) {
            if (session.test("SELECT to_regclass('public." + HISTORY + "') IS NOT NULL")) {
                session.execute("DELETE FROM public." + HISTORY + " WHERE NOT success");
            }
        }
    }

    private FluentConfiguration configuration() {
        FluentConfiguration configuration = Flyway.configure()
                .dataSource(database.dataSource())
                .loggers("slf4j")
                .resourceProvider(new ScriptResources(folder))
                .javaMigrationClassProvider(List::of)
                .skipDefaultCallbacks(true)
                .defaultSchema("public")
                .table(HISTORY)
                .baselineOnMigrate(true)
                .baselineVersion("0")
                .placeholderReplacement(false)
                .ignoreMigrationPatterns("*:future", "repeatable:missing");
        // One connection: the history commits with the script, and CREATE INDEX CONCURRENTLY waits for no other.
        configuration
                .getConfigurationExtension(PostgreSQLConfigurationExtension.class)
                .setTransactionalLock(false);
        return configuration;
    }

    private <T> T call(Supplier<T> flyway) {
        try {
            return flyway.get();
        } catch (FlywayException e) {
            String state = ErrorCode.MIGRATION_FAILED.code();
            for (Throwable cause = e; cause != null; cause = cause.getCause()) {
                if (cause instanceof FanfoldException known) {
                    throw known;
                } else if (cause instanceof SQLException failure && failure.getSQLState() != null) {
                    state = failure.getSQLState();
                }
            }
            String details = String.valueOf(e.getMessage())
                    .lines()
                    .filter(line -> !line.isBlank() && !line.matches("-+|(Error Code|Location|Statement|Need more).*"))
                    .map(line -> line.replace(", or run repair to update the schema history", ""))
                    .collect(joining("\n"));
            throw new FanfoldException(ErrorCode.MIGRATION_FAILED, state, "Migrating " + database.label() + " failed")
                    .withDetails(details)
                    .causedBy(e);
        }
    }

    private final class Bridge extends BaseCallback {
        private final Hooks hooks;

        Bridge(Hooks hooks) {
            this.hooks = hooks;
        }

        @Override
        public boolean supports(Event event, Context context) {
            return event == Event.BEFORE_EACH_MIGRATE || event == Event.AFTER_EACH_MIGRATE;
        }

        @Override
        public void handle(Event event, Context context) {
            Session session = new Session(database.label(), context.getConnection());
            Step step;
            try {
                step = new Step(
                        context.getMigrationInfo().getScript(),
                        session,
                        !session.connection().getAutoCommit());
            } catch (SQLException e) {
                throw SqlErrors.translate(database.label(), e);
            }
            session.execute(Database.SESSION_SETTINGS);
            if (event == Event.BEFORE_EACH_MIGRATE) {
                if (step.transactional()) {
                    // A held cursor runs at commit, so this one turns a COMMIT in the script into an error.
                    session.execute("DECLARE fanfold_open CURSOR WITH HOLD FOR SELECT _fanfold.refuse('FF005',"
                            + " 'A migration cannot commit halfway. Split it into several files.')");
                }
                hooks.before(step);
            } else {
                if (step.transactional()) {
                    session.execute("CLOSE fanfold_open; SET CONSTRAINTS ALL IMMEDIATE");
                }
                hooks.after(step);
            }
        }
    }
}
