package io.fanfold.script;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScriptTest {
    @Test
    void aSemicolonEndsAStatementOnlyWherePostgresSaysSo() {
        List<String> statements = List.of(
                "SELECT ';', \"a;\"\"b\", E'\\';', $x$;$$;$x$, a$b$ /* ; /* ; */ ; */ + 1",
                "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)",
                "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END",
                "SELECT '\\', $1");

        Script script = Script.parse(
                "V1__a.sql",
                "/* a */ BEGIN ISOLATION LEVEL READ COMMITTED;\n" + String.join("; -- ;\n", statements)
                        + ";;\nCOMMIT; -- done");

        assertThat(script.statements()).extracting(Statement::sql).isEqualTo(statements);
        assertThat(script.statements()).extracting(Statement::line).containsExactly(2, 3, 4, 5);
    }

    @Test
    void aDumpLosesItsRestrictLinesAndKeepsItsRows() {
        Script script = Script.parse(
                "V1__a.sql",
                "\\restrict a1\nCOPY t (a) FROM stdin;\nit's; -- text\n\\N\n\\.\nCOPY t FROM stdin;\n\\.\nSELECT 1;\n\\unrestrict a1\n");

        assertThat(script.statements())
                .extracting(Statement::copyData)
                .containsExactly("it's; -- text\n\\N\n", "", null);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            -- fanfold: shard-local            | true
            SELECT 1; --Fanfold:Shard-Local    | true
            SELECT '-- fanfold: shard-local'   | false
            -- not fanfold: shard-local        | false
            DO $$ -- fanfold: shard-local $$   | false
            """)
    void onlyACommentOfItsOwnVouches(String text, boolean vouches) {
        assertThat(Script.parse("V1__a.sql", text).shardLocal()).isEqualTo(vouches);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            create unique index concurrently i on t (a)            | false
            REINDEX (VERBOSE) TABLE CONCURRENTLY t                 | false
            reindex (concurrently) index i                         | false
            alter table if exists s.t detach partition s."P" concurrently | false
            vacuum                                                 | false
            refresh materialized view concurrently v               | true
            create index "concurrently" on t (a)                   | true
            """)
    void knowsWhatCannotRunInATransaction(String text, boolean transactional) {
        assertThat(Script.parse("V1__a.sql", text).isTransactional()).isEqualTo(transactional);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT 1; COMMIT; SELECT 2                     | cannot commit halfway
            SELECT 1; ROLLBACK                             | roll back
            \\connect other                                | \\connect is a command of psql
            CREATE TABLE t (); VACUUM t                    | needs a transaction
            """)
    void refusesWithTheLineAndTheCause(String text, String cause) {
        assertThatThrownBy(() -> Script.parse("V1__a.sql", "\n" + text).refuseMixed())
                .hasMessageContainingAll("V1__a.sql, line 2", cause);
    }

    @Test
    void theTimeIsWrittenOutWhereItIsEvaluatedAtOnce() {
        List<Statement> statements = Script.parse("V1__a.sql", """
                UPDATE t SET now = pg_catalog.NOW( ), a = 'now()', b = CURRENT_TIMESTAMP(3), c = current_date, d = s.now();
                ALTER TABLE t ALTER a SET DEFAULT now()
                """).statements();

        assertThat(statements)
                .extracting(statement -> statement.at("T").sql())
                .containsExactly(
                        "UPDATE t SET now = CAST(timestamptz 'T+00' AS timestamptz), a = 'now()', b = CAST(timestamptz 'T+00' AS timestamptz(3)),"
                                + " c = CAST(timestamptz 'T+00' AS date), d = s.now()",
                        "ALTER TABLE t ALTER a SET DEFAULT now()");
    }

    @Test
    void versionsSortByNumberAndBeforeRepeatableScripts() {
        List<String> sorted = List.of(
                "V1__z.sql",
                "V1_2__a.sql",
                "V1.10__a.sql",
                "V2__a.sql",
                "V20240101120000123456__a.sql",
                "R__a.sql",
                "R__b.sql");

        assertThat(sorted.stream().sorted().map(ScriptName::new).sorted().map(ScriptName::file))
                .isEqualTo(sorted);
        assertThat(new ScriptName("V01.0__a.sql")).isEqualByComparingTo(new ScriptName("V1__b.sql"));
    }
}
