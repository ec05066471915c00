package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fanfold.database.Database;
import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Relation;
import io.fanfold.testing.Schemas;
import io.fanfold.testing.TestServers;
import java.util.Optional;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SchemaRulesTest {
    private static final String ROOT = "CREATE TABLE a (id bigint PRIMARY KEY); ";

    private final Database database = TestServers.database(TestServers.newDatabase(""));

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            sharded: [a]                      | CREATE TABLE b (id int)                                                   | b: it is not listed. Add it
            sharded: [a, b]                   | SELECT                                                                    | b: it is listed, but
            {sharded: a, reference: a}        | SELECT                                                                    | a: it is listed twice
            sharded: [a, b]                   | CREATE TABLE b (id serial PRIMARY KEY)                                    | b: its primary key is (id integer), and IDs need a bigint key. Give it
            sharded: [a, b]                   | CREATE TABLE b (a_id bigint REFERENCES a)                                 | b: it has no primary key
            sharded: [a, b]                   | CREATE TABLE b (id uuid PRIMARY KEY, a_id bigint REFERENCES a)            | contains its parent's
            sharded: [a]                      | ALTER TABLE a ADD "E-mail" text UNIQUE                                    | a: no single shard can enforce the constraint a_E-mail_key. Add id
            sharded: [a]                      | CREATE UNIQUE INDEX one ON a ((id % 10))                                  | constraint one
            sharded: [a]                      | ALTER TABLE a ADD r int4range, ADD EXCLUDE USING gist (r WITH &&)         | constraint a_r_excl
            sharded: [a]                      | ALTER TABLE a ADD p bigint REFERENCES a, ADD UNIQUE NULLS NOT DISTINCT (p) | constraint a_p_key
            {sharded: a, reference: b}        | CREATE TABLE b (n int)                                                    | b: a reference table needs a primary key
            {sharded: a, reference: b}        | CREATE UNLOGGED TABLE b (n int PRIMARY KEY)                               | b: an unlogged table
            {sharded: a, reference: b}        | CREATE TABLE b (id bigint PRIMARY KEY REFERENCES a)                       | cannot depend on a sharded one
            {sharded: a, unmanaged: b}        | CREATE TABLE b (n int PRIMARY KEY); ALTER TABLE a ADD n int REFERENCES b  | which is unmanaged
            sharded: [a, b, c]                | CREATE TABLE b (id bigint PRIMARY KEY); CREATE TABLE c (id bigint PRIMARY KEY, x bigint REFERENCES a, y bigint REFERENCES b) | c: its foreign key c_y_fkey refers to b, which is in another family
            sharded: [a, b]                   | CREATE TABLE b (id bigint PRIMARY KEY, x bigint REFERENCES a); ALTER TABLE a ADD y bigint REFERENCES b | either could be the parent. Say which
            {sharded: [a, b], parent: {b: a}} | CREATE TABLE b (id bigint PRIMARY KEY)                                    | a cannot be its parent
            sharded: [a, b]                   | CREATE TABLE b (PRIMARY KEY (id)) INHERITS (a)                            | inheritance
            """)
    void refusesWithTableReasonAndRemedyAndLeavesNoTable(String layout, String script, String cause) {
        try (Session session = database.connect()) {
            assertThatThrownBy(() -> ClusterMigration.run(
                            database, Optional.empty(), Schemas.of(layout, ROOT, script), line -> {}))
                    .isInstanceOfSatisfying(
                            FanfoldException.class,
                            e -> assertThat(e.describe()).contains(cause));
            assertThat(Relation.readAll(session)).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            sharded: [a, b]                            | CREATE TABLE b (id bigint PRIMARY KEY REFERENCES a)
            sharded: [a, b]                            | CREATE TABLE b (id bigint PRIMARY KEY, x bigint NOT NULL REFERENCES a, n int, UNIQUE (x, n)); ALTER TABLE a ADD y bigint REFERENCES b
            {sharded: [a, b], parent: {b: a}}          | CREATE TABLE b (id bigint PRIMARY KEY, x bigint REFERENCES a); ALTER TABLE a ADD y bigint REFERENCES b
            {sharded: [a, b], unique_per_shard: b_n_key} | CREATE TABLE b (id bigint PRIMARY KEY, x bigint REFERENCES a, n int UNIQUE)
            """)
    void acceptsAChild(String layout, String script) {
        try (Session session = database.connect()) {
            session.execute("BEGIN; " + ROOT + script);

            Catalog catalog =
                    SchemaCheck.of(session, Layout.parse(layout)).require().catalog();

            assertThat(catalog.table("a").isRoot()).isTrue();
            assertThat(catalog.table("b").parent()).isEqualTo("a");
        }
    }
}
