package io.fanfold.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.fanfold.database.Json;
import io.fanfold.database.Resource;
import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A table as PostgreSQL describes it, whatever Fanfold does with it.
 *
 * @param name what users call it: bare in schema {@code public}, otherwise {@code schema.table}
 * @param sql its quoted and qualified name
 */
public record Relation(
        String name,
        String sql,
        List<Column> columns,
        List<String> primaryKey,
        List<ForeignKey> foreignKeys,
        List<UniqueKey> uniqueKeys,
        boolean partitioned,
        boolean inherits,
        boolean unlogged) {
    private static final String QUERY = Resource.read(Relation.class, "relations.sql");

    /** The user's tables in the session's database, by name. Partitions are part of their table. */
    public static Map<String, Relation> readAll(Session session) {
        // With no search path, PostgreSQL qualifies every name that it prints.
        String searchPath = session.text("SHOW search_path");
        session.execute("SET search_path = ''");
        List<String> documents = session.texts(QUERY);
        session.update("SELECT set_config('search_path', ?, false)", searchPath);
        Map<String, Relation> relations = new TreeMap<>();
        for (String document : documents) {
            Relation relation = Json.read(document.getBytes(UTF_8), Relation.class);
            relations.put(relation.name(), relation);
        }
        return relations;
    }

    public Optional<Column> findColumn(String column) {
        for (Column candidate : columns) {
            if (candidate.name().equals(column)) {
                return Optional.of(candidate);
            }
        }
        return Optional.empty();
    }

    public Column column(String column) {
        return findColumn(column)
                .orElseThrow(() -> ErrorCode.UNKNOWN_COLUMN
                        .error("Table \"" + name + "\" has no column \"" + column + "\"")
                        .withHint("Its columns are "
                                + columns.stream().map(Column::name).collect(joining(", ")) + "."));
    }

    /** The columns that an insert or a copy can fill. */
    public List<String> storedColumns() {
        return columns.stream()
                .filter(column -> !column.generated())
                .map(Column::name)
                .toList();
    }
}
