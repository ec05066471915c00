package io.fanfold.locality;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MentionsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BEGIN NEW.orders := 1; RAISE 'from orders'; /* from orders */ END           | ``
            BEGIN IF NEW.a IS DISTINCT FROM orders THEN RETURN NULL; END IF; END        | ``
            SELECT count(*) INTO n FROM a x, ONLY s."B" y JOIN (c CROSS JOIN d) ON e    | READ B, READ a, READ c, READ d
            SELECT FROM unnest(v) WITH ORDINALITY, a, LATERAL (TABLE b) z ORDER BY c, d | READ a, READ b
            WITH w AS (DELETE FROM a USING b, c RETURNING d, e) INSERT INTO f (g) TABLE w | INSERT f, READ b, READ c, READ w, WRITE a
            INSERT INTO a VALUES (1) ON CONFLICT (b) DO UPDATE SET c = 1                | INSERT a
            SELECT FROM a FOR UPDATE OF a; TRUNCATE TABLE b, c; MERGE INTO d USING e ON true | READ a, READ e, WRITE b, WRITE c, WRITE d
            BEGIN ALTER TABLE a ADD b int; CREATE VIEW v AS SELECT FROM c; UPDATE d SET e = 1; END | WRITE d
            BEGIN CREATE TEMP TABLE t (a) AS SELECT FROM b; END                         | READ b
            SELECT CASE WHEN a THEN comment ELSE lock END FROM b                        | READ b
            SELECT nextval('s."Q"'::regclass), nextval(('r'::text)::regclass)           | DRAW Q, DRAW r
            """)
    void findsTheTablesAndNothingElse(String sql, String expected) {
        assertThat(new Mentions(sql)
                        .all.stream()
                                .filter(mention -> mention.verb() != Mentions.Verb.CALL)
                                .map(mention -> mention.verb() + " " + mention.name())
                                .sorted()
                                .collect(joining(", ")))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BEGIN EXECUTE format('ALTER TABLE %I ADD a int', t); END            | false
            BEGIN EXECUTE 'CREATE TABLE a AS SELECT FROM b'; END                | true
            BEGIN EXECUTE format('DELETE FROM %I', t); END                      | true
            BEGIN EXECUTE statement; END                                        | true
            BEGIN GRANT EXECUTE ON FUNCTION f TO r; END                         | false
            SELECT FROM U&"\\0061"                                              | true
            """)
    void givesUpOnQueriesThatArePutTogetherAsText(String sql, boolean unreadable) {
        assertThat(new Mentions(sql).traits.contains(Mentions.Trait.BUILDS_QUERY))
                .isEqualTo(unreadable);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            BEGIN UPDATE a SET b = 1 WHERE a.id = NEW.id; END              | id
            BEGIN UPDATE a SET b = 1 WHERE c OR id = NEW.id; END           |
            BEGIN UPDATE a SET b = 1 WHERE id = NEW.parent; END            |
            BEGIN UPDATE a SET b = (SELECT max(b) FROM a) WHERE id = NEW.id; END |
            BEGIN SELECT max(x.b) FROM a x, a y WHERE y.id = NEW.id; END   |
            """)
    void knowsAStatementThatAsksForTheTriggersOwnRow(String sql, String key) {
        assertThat(new Mentions(sql).all)
                .filteredOn(mention -> mention.name().equals("a"))
                .extracting(Mentions.Mention::column)
                .matches(keys ->
                        key == null ? keys.contains(null) : Set.copyOf(keys).equals(Set.of(key)));
    }
}
