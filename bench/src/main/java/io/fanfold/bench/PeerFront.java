package io.fanfold.bench;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fanfold.schema.Ids;
import io.javalin.Javalin;
import io.javalin.http.Context;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;

/** Serves each peer's SQL through the HTTP server that Fanfold uses, in a process of its own. */
public final class PeerFront {
    private static final JsonFactory JSON = new JsonFactory();
    private static final ObjectMapper MAPPER = new ObjectMapper();
    private static final DateTimeFormatter TIMESTAMP = new DateTimeFormatterBuilder()
            .append(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
            .appendOffset("+HH:MM", "+00:00")
            .toFormatter(Locale.ROOT);
    private static final String INSERT = "INSERT INTO new_orders (id, status, customer, total) ";

    private final Map<String, DataSource> peers;
    private final int shards;
    private final AtomicLong counter = new AtomicLong(Ids.PER_SEED / 2);

    record NewOrder(String status, String customer, BigDecimal total) {}

    private PeerFront(Map<String, DataSource> peers, int shards) {
        this.peers = peers;
        this.shards = shards;
    }

    /** Arguments: the port, the shards' URLs with commas between, and then {@code name=search path=URL} for each other peer. */
    public static void main(String[] arguments) throws SQLException, IOException {
        List<String> shards = List.of(arguments[1].split(",", -1));
        Map<String, DataSource> peers =
                new HashMap<>(Map.of(Contestant.SHARDING_SPHERE, PeerSources.shardingSphere(shards)));
        Arrays.stream(arguments)
                .skip(2)
                .map(peer -> peer.split("=", 3))
                .forEach(peer -> peers.put(peer[0], PeerSources.pool(peer[2], peer[1])));
        PeerFront front = new PeerFront(peers, shards.size());
        String token = "Bearer " + System.getenv("FANFOLD_ADMIN_TOKEN");
        Javalin.create(config -> {
                    config.http.maxRequestSize = 16 << 20;
                    config.routes.before(context -> {
                        if (!token.equals(context.header("Authorization"))) {
                            context.status(401).skipRemainingHandlers();
                        }
                    });
                    config.routes.get("/{peer}/query", front::query);
                    config.routes.post("/{peer}/insert", front::insert);
                    config.routes.get(
                            "/{peer}/export",
                            context -> context.result(PeerExports.write(
                                    front.source(context),
                                    requireNonNull(context.queryParam("sql")),
                                    Path.of(requireNonNull(context.queryParam("file"))))));
                    config.routes.exception(
                            Exception.class, (e, context) -> context.status(500).result(e.toString()));
                })
                .start("127.0.0.1", Integer.parseInt(arguments[0]));
        System.out.println("The peers are ready");
    }

    private DataSource source(Context context) {
        return requireNonNull(peers.get(context.pathParam("peer")));
    }

    private void query(Context context) throws SQLException, IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream(4096);
        try (Connection connection = source(context).getConnection();
                PreparedStatement statement = connection.prepareStatement(context.queryParam("sql"));
                JsonGenerator json = JSON.createGenerator(body)) {
            int position = 0;
            for (String value : context.queryParams("p")) {
                statement.setObject(
                        ++position, value.contains("T") ? OffsetDateTime.parse(value) : (Object) Long.valueOf(value));
            }
            try (ResultSet rows = statement.executeQuery()) {
                write(rows, json, context.queryParam("bare") != null);
            }
        }
        context.contentType("application/json").outputStream().write(body.toByteArray());
    }

    private static void write(ResultSet rows, JsonGenerator json, boolean bare) throws SQLException, IOException {
        ResultSetMetaData columns = rows.getMetaData();
        int[] types = new int[columns.getColumnCount()];
        String[] names = new String[types.length];
        for (int i = 0; i < types.length; i++) {
            types[i] = columns.getColumnType(i + 1);
            names[i] = columns.getColumnLabel(i + 1);
        }
        json.writeStartArray();
        while (rows.next()) {
            if (bare) {
                json.writeNumber(rows.getLong(1));
                continue;
            }
            json.writeStartObject();
            for (int i = 0; i < types.length; i++) {
                json.writeFieldName(names[i]);
                switch (types[i]) {
                    case Types.BIGINT, Types.INTEGER -> json.writeNumber(rows.getLong(i + 1));
                    case Types.NUMERIC -> json.writeNumber(rows.getBigDecimal(i + 1));
                    case Types.TIMESTAMP ->
                        json.writeString(TIMESTAMP.format(
                                rows.getTimestamp(i + 1).toInstant().atOffset(ZoneOffset.UTC)));
                    default -> json.writeString(rows.getString(i + 1));
                }
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    /** IDs cost the peers nothing here. They take turns among the shards, as a hashed key would spread them. */
    private void insert(Context context) throws SQLException, IOException {
        NewOrder[] orders = MAPPER.readValue(context.bodyAsBytes(), NewOrder[].class);
        boolean batched = context.queryParam("batched") != null;
        try (Connection connection = source(context).getConnection();
                PreparedStatement statement = connection.prepareStatement(INSERT + "VALUES "
                        + String.join(", ", Collections.nCopies(batched ? 1 : orders.length, "(?, ?, ?, ?)")))) {
            int position = 0;
            for (NewOrder order : orders) {
                long number = counter.incrementAndGet();
                statement.setLong(++position, number % shards * Ids.PER_SEED + number);
                statement.setString(++position, order.status());
                statement.setString(++position, order.customer());
                statement.setBigDecimal(++position, order.total());
                if (batched) {
                    statement.addBatch();
                    position = 0;
                }
            }
            long inserted = batched ? statement.executeBatch().length : statement.executeUpdate();
            context.status(inserted == orders.length ? 201 : 500);
        }
    }
}
