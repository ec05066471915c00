package io.fanfold.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.fanfold.database.Database;
import io.fanfold.database.DatabaseUrl;
import io.fanfold.database.Passwords;
import java.io.IOException;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.shardingsphere.driver.api.yaml.YamlShardingSphereDataSourceFactory;
import org.postgresql.ds.PGSimpleDataSource;

/** The peers as JDBC sources, each with pools as large as Fanfold's. */
final class PeerSources {
    private PeerSources() {}

    static DataSource pool(String url, String searchPath) {
        PGSimpleDataSource source = new Database(url, DatabaseUrl.parse(url), Passwords.fromEnvironment()).dataSource();
        source.setBinaryTransfer(true);
        HikariConfig config = new HikariConfig();
        config.setDataSource(source);
        config.setMaximumPoolSize(16);
        config.setMinimumIdle(1);
        config.setConnectionInitSql(
                "SET jit = off; SET enable_partitionwise_aggregate = on; SET search_path = " + searchPath);
        return new HikariDataSource(config);
    }

    static DataSource shardingSphere(List<String> urls) throws SQLException, IOException {
        Map<String, DataSource> shards = new LinkedHashMap<>();
        for (String url : urls) {
            DatabaseUrl parsed = DatabaseUrl.parse(url);
            HikariDataSource pool = new HikariDataSource();
            pool.setJdbcUrl(parsed.jdbc());
            // Peers bring their IDs along as a coordinator does, so they skip the check of the counter too.
            pool.addDataSourceProperty("ApplicationName", "fanfold");
            pool.setUsername(parsed.user());
            pool.setPassword(Passwords.fromEnvironment().of(parsed).orElseThrow());
            pool.setMaximumPoolSize(16);
            pool.setMinimumIdle(1);
            shards.put("s" + shards.size(), pool);
        }
        String tables = Stream.of("orders id", "order_items order_id", "new_orders id")
                .map(table ->
                        "    %s: {actualDataNodes: 's${0..%d}.%1$s', databaseStrategy: {standard: {shardingColumn: %s, shardingAlgorithmName: seed}}}\n"
                                .formatted(
                                        table.substring(0, table.indexOf(' ')),
                                        urls.size() - 1,
                                        table.substring(table.indexOf(' ') + 1)))
                .collect(joining());
        String rules = """
                rules:
                - !SHARDING
                  tables:
                %s
                  bindingTables: ['orders,order_items']
                  shardingAlgorithms:
                    seed: {type: CLASS_BASED, props: {strategy: STANDARD, algorithmClassName: %s}}
                - !BROADCAST
                  tables: [countries]
                """.formatted(tables, SeedSharding.class.getName());
        return YamlShardingSphereDataSourceFactory.createDataSource(shards, rules.getBytes(UTF_8));
    }
}
