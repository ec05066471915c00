package io.fanfold.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Session;
import io.fanfold.schema.SchemaFolder;
import io.fanfold.testing.Cli;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AdoptionTest {
    private final DatabaseUrl existing = TestServers.newDatabase("");
    private final String role = "app_" + existing.database();

    @Test
    void theApplicationKeepsItsRightsAndATriggerOnAReferenceTableIsAnObstacle() throws IOException {
        TestServers.clientProgram("pg_dump");
        Path folder = TestServers.newPath();
        DatabaseUrl reference = TestServers.newDatabase("");
        try (Session session = TestServers.database(existing).connect()) {
            session.execute("""
                    CREATE ROLE %1$s;
                    CREATE SEQUENCE shared_ids;
                    CREATE TABLE users (id serial PRIMARY KEY, posts integer);
                    CREATE TABLE posts (id bigint PRIMARY KEY DEFAULT nextval('shared_ids'), user_id integer REFERENCES users, number serial);
                    GRANT ALL ON posts, users TO %1$s; GRANT USAGE ON shared_ids, posts_number_seq, users_id_seq TO %1$s;
                    INSERT INTO users (posts) VALUES (0);
                    INSERT INTO posts (user_id) SELECT 1 FROM generate_series(1, 100);
                    CREATE FUNCTION count_post() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE users SET posts = posts + 1; RETURN NEW; END';
                    CREATE TRIGGER count_post AFTER INSERT ON posts FOR EACH ROW EXECUTE FUNCTION count_post();
                    """.formatted(role));
            List<String> look = List.of(
                    "adopt",
                    "--init",
                    "--dry-run",
                    "--url=" + existing,
                    "--schema=" + folder,
                    "--pg-bin=" + TestServers.installation().bin());
            assertThat(new Cli(Map.of(), look).exits(1)).contains("trigger count_post", "writes to users");
            session.execute("DROP FUNCTION count_post CASCADE");
            new Cli(Map.of(), look).exits(0);
        }
        SchemaFolder schema = SchemaFolder.read(folder);
        new Adoption(TestServers.database(existing), TestServers.database(reference), TestServers.clusterFile(), schema)
                .run("s0", null, line -> {});

        try (TestCluster cluster =
                new TestCluster(schema, reference, List.of(TestServers.newDatabase("")), TestServers.clusterFile())) {
            String asApplication = "SET application_name = app; SET ROLE " + role + "; ";
            cluster.onReference(asApplication + "INSERT INTO users (posts) VALUES (1)");
            List.of(0, 1)
                    .forEach(shard -> cluster.onShard(
                            shard, asApplication + "INSERT INTO posts (user_id) SELECT 1 FROM generate_series(1, 10)"));

            assertThat(cluster.api().get("/rest/v1/posts").json().findValuesAsText("number"))
                    .hasSize(120)
                    .doesNotHaveDuplicates();
            assertThat(cluster.api().get("/rest/v1/users").json().findValuesAsText("id"))
                    .containsExactly("1", "2");
        }
    }
}
