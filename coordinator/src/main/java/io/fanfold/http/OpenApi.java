package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fanfold.database.Json;
import io.fanfold.database.Resource;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Table;
import io.fanfold.topology.Topology;
import io.javalin.http.HandlerType;
import java.net.URLEncoder;
import java.util.List;
import java.util.Set;

/** {@code /openapi.json}: the fixed part of the API from a resource, with paths and row schemas for the user's tables. */
public record OpenApi(Topology topology) {
    private static final String TEMPLATE = Resource.read(OpenApi.class, "openapi.json");
    private static final Set<String> RESERVED = Set.of(
            "select",
            "order",
            "page",
            "size",
            "cursor",
            "count",
            "partial",
            "plan",
            "explain",
            "limit",
            "offset",
            "columns",
            "on_conflict",
            "and",
            "or");

    public void addTo(Router router) {
        router.add(
                HandlerType.GET,
                "/openapi.json",
                Tokens.Access.READ,
                exchange -> exchange.sendJson(200, document(topology.view().catalog())));
    }

    private static JsonNode document(Catalog catalog) {
        ObjectNode document = Json.read(TEMPLATE.getBytes(UTF_8), ObjectNode.class);
        ObjectNode paths = document.withObjectProperty("paths");
        ObjectNode schemas = document.withObject("/components/schemas");
        String perTable = document.remove("x-per-table").toString();
        for (Table table : catalog.tables().values()) {
            String encoded = URLEncoder.encode(table.name(), UTF_8).replace("+", "%20");
            String component = encoded.replace("*", "%2A").replace('%', '-');
            while (schemas.has(component)) {
                component += "-";
            }
            schemas.set(component, row(table));
            ObjectNode own = Json.read(
                    perTable.replace("{table}", encoded)
                            .replace("{row}", component)
                            .getBytes(UTF_8),
                    ObjectNode.class);
            if (table.idColumn() == null) {
                own.remove("/v1/ids/" + encoded);
            }
            own.findParents("x-filters").forEach(operation -> addFilters((ObjectNode) operation, table));
            paths.setAll(own);
        }
        return document;
    }

    private static void addFilters(ObjectNode operation, Table table) {
        operation.remove("x-filters");
        table.relation().columns().stream()
                .filter(column -> !RESERVED.contains(column.name()))
                .forEach(column -> operation
                        .withArrayProperty("parameters")
                        .addObject()
                        .put("name", column.name())
                        .put("in", "query")
                        .put("description", "A filter, such as eq.5")
                        .putObject("schema")
                        .put("type", "string"));
    }

    private static ObjectNode row(Table table) {
        ObjectNode schema = Json.MAPPER
                .createObjectNode()
                .put("type", "object")
                .put("title", table.name())
                .put("description", table.sharded() ? "A sharded table" : "A reference table")
                .put("x-root", table.isRoot());
        for (Column column : table.relation().columns()) {
            ObjectNode property = schema.withObjectProperty("properties")
                    .putObject(column.name())
                    .put("description", column.type().sql());
            String type =
                    switch (column.type().kind()) {
                        case INTEGER -> "integer";
                        case NUMERIC, FLOAT -> "number";
                        case BOOLEAN -> "boolean";
                        case JSON, JSONB, OTHER -> column.type().sql().endsWith("[]") ? "array" : "";
                        default -> "string";
                    };
            if (!type.isEmpty()) {
                property.putPOJO("type", column.nullable() ? List.of(type, "null") : type);
            }
            if (column.type().kind() == ColumnType.Kind.ENUM) {
                column.type().labels().forEach(property.putArray("enum")::add);
                if (column.nullable()) {
                    property.withArrayProperty("enum").addNull();
                }
            }
            if (column.generated()) {
                property.put("readOnly", true);
            }
        }
        return schema;
    }
}
