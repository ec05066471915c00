package io.fanfold.write;

import static io.fanfold.database.Quote.identifier;
import static io.fanfold.database.Quote.identifiers;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.NodeFailure;
import io.fanfold.fanout.Sql;
import io.fanfold.ids.IdSupply;
import io.fanfold.placement.Placement;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.schema.Column;
import io.fanfold.schema.Ids;
import io.fanfold.schema.Table;
import io.fanfold.topology.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Routes the rows of one insert, gives IDs to those without, and writes the statements. One instance is one try. */
final class Insertion {
    private static final Pattern QUOTED_OR_QUESTION_MARK = Pattern.compile("'[^']*+'|\"[^\"]*+\"|\\?");

    private final View view;
    private final Table table;
    private final WriteRequest request;
    private final BodyRows rows;
    private final List<Column> given;
    private final List<String> conflictColumns;
    private final Map<Node, long[]> drawn = new HashMap<>();
    private @Nullable Node chosen;
    private int placed;

    /** Rows with the client's ID and rows with a new one go apart, so that a new ID can never update a row. */
    private record Group(Node node, boolean needsIds) {}

    Insertion(View view, Table table, WriteRequest request, BodyRows rows) {
        this.view = view;
        this.table = table;
        this.request = request;
        this.rows = rows;
        given = rows.columns();
        conflictColumns = request.conflictColumns().orElse(table.relation().primaryKey());
        conflictColumns.forEach(table.relation()::column);
        if (table.sharded()
                && request.resolution() != WriteRequest.Resolution.FAIL
                && Collections.disjoint(conflictColumns, table.seedColumns())) {
            throw ErrorCode.UNSUPPORTED
                    .error("An upsert on (" + String.join(", ", conflictColumns)
                            + ") cannot tell which shard has the row")
                    .withHint("Upsert on columns that include " + String.join(" or ", table.seedColumns()) + ".");
        }
    }

    /** In the order of the seeds. */
    List<Step> steps(Placement placement, IdSupply ids, Set<Node> avoided, Allowance allowance) {
        List<String> routing = given.stream()
                .map(Column::name)
                .filter(table.seedColumns()::contains)
                .toList();
        Node[] homes = new Node[rows.size()];
        Arrays.setAll(homes, position -> table.sharded() ? home(position, routing) : view.reference());
        int homeless = (int) Arrays.stream(homes).filter(Objects::isNull).count();
        if (homeless > 0) {
            chosen = Arrays.stream(homes)
                    .filter(node -> node != null && Placement.takesRows(view, node))
                    .findFirst()
                    .orElseGet(() -> {
                        Node node = placement.choose(view, table, homeless, avoided);
                        placed = homeless;
                        return node;
                    });
        }
        Map<Group, List<Integer>> groups = new TreeMap<>(
                Comparator.comparingInt((Group group) -> group.node().seed()).thenComparing(Group::needsIds));
        Column id = table.idColumn() == null ? null : table.relation().column(table.idColumn());
        for (int position = 0; position < homes.length; position++) {
            boolean needsId = id != null && !rows.has(position, id);
            groups.computeIfAbsent(
                            new Group(Objects.requireNonNullElse(homes[position], chosen), needsId),
                            group -> new ArrayList<>())
                    .add(position);
        }
        List<Step> steps = new ArrayList<>();
        groups.forEach((group, positions) -> steps.add(
                group.needsIds()
                        ? withNewIds(
                                group.node(),
                                positions,
                                ids.take(view, table, group.node(), positions.size(), allowance))
                        : withOwnIds(group.node(), positions, ids)));
        return steps;
    }

    /** Undoes the placement after a failure, and says whether the insert may go better with another shard or other IDs. */
    boolean isWorthRepeating(FanfoldException failure, Placement placement, IdSupply ids, Set<Node> avoided) {
        if (chosen != null) {
            placement.retract(table, chosen, placed);
        }
        if (placed > 0
                && NodeFailure.in(failure).filter(node -> node.equals(chosen)).isPresent()) {
            return avoided.add(requireNonNull(chosen));
        }
        Optional<Node> collided = !failure.code().equals("23505")
                ? Optional.empty()
                : Pattern.compile("\\d{1,15}")
                        .matcher(String.valueOf(failure.details()))
                        .results()
                        .flatMap(number -> drawnOn(Long.parseLong(number.group())))
                        .filter(node -> String.valueOf(failure.details())
                                .split("=", 2)[0]
                                .contains(requireNonNull(table.idColumn())))
                        .findFirst();
        collided.ifPresent(node -> ids.skipBlock(view, table, node));
        return collided.isPresent();
    }

    private Stream<Node> drawnOn(long id) {
        return drawn.entrySet().stream()
                .filter(entry -> Arrays.stream(entry.getValue()).anyMatch(own -> own == id))
                .map(Map.Entry::getKey);
    }

    /** The shard of the rows that this one names, its own ID included; null if it names none. */
    private @Nullable Node home(int position, List<String> routing) {
        String first = null;
        long firstId = 0;
        for (String column : routing) {
            OptionalLong id = rows.id(position, column);
            if (id.isPresent() && first == null) {
                first = column;
                firstId = id.getAsLong();
            } else if (id.isPresent() && Ids.seedOf(id.getAsLong()) != Ids.seedOf(firstId)) {
                throw ErrorCode.CROSS_SHARD
                        .error(BodyRow.name(position, rows.rows().get(position).line()) + " cannot be stored: its "
                                + first + " " + firstId + " and its " + column + " " + id.getAsLong()
                                + " belong to different shards")
                        .withHint(
                                "A row lives on the shard of the rows that it refers to. Insert related rows in one request,"
                                        + " or take their IDs with same_shard or parent_id.");
            }
        }
        return first == null ? null : view.home(firstId).orElseGet(view::standIn);
    }

    private Step withNewIds(Node node, List<Integer> positions, long[] ids) {
        Column id = table.relation().column(requireNonNull(table.idColumn()));
        drawn.put(node, ids);
        List<Column> columns =
                Stream.concat(Stream.of(id), given.stream()).distinct().toList();
        Sql insert = insert(columns, positions, ids);
        return new Step(
                node,
                new Sql(),
                conflictColumns.contains(id.name()) ? insert : insert.add(onConflict(id.name())),
                positions);
    }

    private Step withOwnIds(Node node, List<Integer> positions, IdSupply ids) {
        LongSummaryStatistics own = new LongSummaryStatistics();
        String column = table.idColumn();
        for (int position : column == null ? List.<Integer>of() : positions) {
            rows.id(position, requireNonNull(column)).ifPresent(id -> {
                if (ids.isInStock(view, table, id)) {
                    throw ErrorCode.BAD_ID
                            .error("The ID " + id + " of " + table.name() + " was never handed out")
                            .withHint("Leave the ID out, or take IDs from POST /v1/ids/{table}.");
                }
                // An adopted table may hold IDs below 1, which an upsert can name.
                own.accept(request.resolution() == WriteRequest.Resolution.FAIL ? id : Math.max(id, 1));
            });
        }
        return new Step(
                node,
                own.getCount() == 0 ? new Sql() : Step.checkIssued(view.fence(), table, own.getMin(), own.getMax()),
                insert(given, positions, null).add(onConflict(null)),
                positions);
    }

    private Sql insert(List<Column> columns, List<Integer> positions, long @Nullable [] newIds) {
        StringJoiner values = new StringJoiner(", ");
        boolean defaults = false;
        for (Column column : columns) {
            boolean useDefault = request.missingIsDefault()
                    && column.defaultSql() != null
                    && !column.name().equals(table.idColumn())
                    && rows.anyLacks(positions, column);
            values.add(
                    useDefault
                            ? "CASE WHEN " + BodyRows.lacks(column) + " THEN " + defaultOf(column) + " ELSE "
                                    + rows.value(column) + " END"
                            : rows.value(column));
            defaults |= useDefault;
        }
        Sql sql = new Sql("INSERT INTO " + table.sql() + " AS " + ReadPlan.ALIAS);
        if (!columns.isEmpty()) {
            sql.add(" (" + identifiers(columns.stream().map(Column::name).toList()) + ")"
                    + (table.sharded() ? " OVERRIDING SYSTEM VALUE" : ""));
        }
        return sql.add(" SELECT " + values).add(rows.from(positions, newIds, columns, defaults));
    }

    /**
     * A default may be of another type than its column, to which CASE would convert the client's values. The driver takes
     * a question mark outside quotes for a parameter, unless it is doubled.
     */
    private static String defaultOf(Column column) {
        String escaped = QUOTED_OR_QUESTION_MARK
                .matcher(requireNonNull(column.defaultSql()))
                .replaceAll(token -> token.group().equals("?") ? "??" : "$0");
        return "(" + escaped + ")::" + column.type().unboundedSql();
    }

    /** @param drawnColumn the ID column if the rows' IDs are new, and so must not replace those of rows that exist */
    private String onConflict(@Nullable String drawnColumn) {
        if (request.resolution() == WriteRequest.Resolution.FAIL) {
            return "";
        }
        String assignments = given.stream()
                .filter(column -> !column.name().equals(drawnColumn) && !column.alwaysIdentity())
                .map(column -> identifier(column.name()) + " = excluded." + identifier(column.name()))
                .collect(joining(", "));
        boolean merge = request.resolution() == WriteRequest.Resolution.MERGE && !assignments.isEmpty();
        return " ON CONFLICT (" + identifiers(conflictColumns) + ") DO "
                + (merge ? "UPDATE SET " + assignments : "NOTHING");
    }
}
