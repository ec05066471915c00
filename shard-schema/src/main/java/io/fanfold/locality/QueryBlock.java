package io.fanfold.locality;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One level of a query, for {@link QueryLocality}. Its sharded inputs go by their numbers in its range table. */
final class QueryBlock {
    /** Stands for the row of an outer query, which is on the shard where this block runs. */
    private static final int OUTER_ROW = 0;

    private static final String BIGINT_EQUALS = "467";
    private static final int ANY_SUBLINK = 2;
    private static final int UNION = 1;

    private record Seed(int input, boolean notNull) {}

    private final QueryLocality proof;
    private final TreeNode query;
    private final @Nullable QueryBlock outer;
    private final List<TreeNode> rangeTable;
    private final Map<Integer, Distribution> inputs = new HashMap<>();
    private final Map<String, Distribution> commonTables = new HashMap<>();
    private final Set<Integer> nullable = new HashSet<>();
    private final Set<Integer> matched = new HashSet<>();
    /** Inputs with the same group are known to be on one shard in each row of the join. */
    private int[] groups;

    QueryBlock(QueryLocality proof, TreeNode query, @Nullable QueryBlock outer) {
        this.proof = proof;
        this.query = query;
        this.outer = outer;
        rangeTable = query.nodes("rtable");
        groups = IntStream.rangeClosed(0, rangeTable.size()).toArray();
    }

    static NotLocalException nullGroup() {
        return new NotLocalException("groups by an ID that can be null, and rows with a null lie on any shard");
    }

    Distribution distribution() {
        query.nodes("cteList").forEach(this::defineCommonTable);
        Distribution rows =
                query.nodes("setOperations").isEmpty() ? joinedRows() : combined(query.node("setOperations"));
        query.children("rtable", "cteList", "jointree").forEach(node -> checkSubqueries(node, false));
        if (rows.split()
                && Stream.of("limitCount", "limitOffset")
                        .flatMap(field -> query.nodes(field).stream())
                        .anyMatch(limit -> !limit.flag("constisnull"))) {
            throw new NotLocalException("has a LIMIT or an OFFSET, which each shard would apply to its own rows");
        }
        int command = query.number("commandType");
        if (command == QueryLocality.INSERT && !rows.split()) {
            proof.needsWholeRows("inserts rows of its own, and also works on sharded rows");
        } else if (command != QueryLocality.INSERT
                && command != QueryLocality.SELECT
                && !input(query.number("resultRelation")).split()) {
            proof.needsWholeRows("changes a table that is not sharded by what sharded rows hold");
        }
        return rows;
    }

    private void defineCommonTable(TreeNode table) {
        TreeNode body = table.node("ctequery");
        String name = table.text("ctename");
        if (table.flag("cterecursive")) {
            // Assume that all rows lie as the first ones do, and weaken that until the recursive step keeps it.
            QueryBlock first = new QueryBlock(proof, body, this);
            body.nodes("cteList").forEach(first::defineCommonTable);
            commonTables.put(name, first.combined(body.node("setOperations").node("larg")));
        }
        Distribution rows;
        do {
            rows = proof.of(body, this);
        } while (!rows.equals(commonTables.put(name, rows)) && table.flag("cterecursive"));
    }

    private Distribution joinedRows() {
        TreeNode from = query.node("jointree");
        Set<Integer> split = query.number("commandType") == QueryLocality.MERGE ? merge(from) : join(from);
        checkSubqueries(from, true);
        if (split.stream().anyMatch(input -> input(input).unsureOfNulls() && !matched.contains(input))) {
            throw nullGroup();
        } else if (split.stream().allMatch(input -> groups[input] == groups[OUTER_ROW])) {
            return Distribution.WHOLE;
        } else if (split.stream().map(input -> groups[input]).distinct().count() > 1) {
            throw unconnected();
        }
        Map<Integer, Boolean> seeds = new HashMap<>();
        boolean selects = query.number("commandType") == QueryLocality.SELECT;
        for (TreeNode entry : query.nodes(selects ? "targetList" : "returningList")) {
            seed(entry.node("expr"))
                    .filter(seed -> seed.input() != OUTER_ROW)
                    .ifPresent(seed -> seeds.put(entry.number("resno"), seed.notNull()));
        }
        Distribution rows = Distribution.split(seeds);
        if (!query.nodes("groupingSets").isEmpty()) {
            throw new NotLocalException("has grouping sets, whose totals span shards");
        } else if (query.flag("hasAggs")
                || !query.nodes("groupClause").isEmpty()
                || !query.nodes("havingQual").isEmpty()) {
            rows = keyedBy(query.nodes("groupClause"), rows, "an aggregate that is not grouped");
        }
        for (TreeNode window : query.nodes("windowClause")) {
            rows = keyedBy(window.nodes("partitionClause"), rows, "a window that is not partitioned");
        }
        return query.nodes("distinctClause").isEmpty()
                ? rows
                : keyedBy(query.nodes("distinctClause"), rows, "a DISTINCT that does not go");
    }

    private Distribution keyedBy(List<TreeNode> clause, Distribution rows, String what) {
        Set<Integer> references =
                clause.stream().map(key -> key.number("tleSortGroupRef")).collect(toSet());
        Map<Integer, Boolean> keys = new HashMap<>(rows.seeds());
        keys.keySet()
                .retainAll(query.nodes("targetList").stream()
                        .filter(entry -> references.contains(entry.number("ressortgroupref")))
                        .map(entry -> entry.number("resno"))
                        .toList());
        if (keys.isEmpty()) {
            throw new NotLocalException("has " + what + " by an ID, and so would see one shard's rows");
        }
        return keys.containsValue(true) ? rows : new Distribution(true, keys, true);
    }

    /** The sharded inputs of a part of the FROM list. */
    private Set<Integer> join(TreeNode item) {
        if (item.is("RANGETBLREF")) {
            return input(item.number("rtindex")).split() ? Set.of(item.number("rtindex")) : Set.of();
        } else if (item.is("FROMEXPR")) {
            return innerJoin(item.nodes("fromlist").stream().map(this::join).toList(), item.nodes("quals"));
        }
        Set<Integer> left = join(item.node("larg"));
        Set<Integer> right = join(item.node("rarg"));
        List<TreeNode> on = item.nodes("quals");
        return switch (item.number("jointype")) {
            case 0 -> innerJoin(List.of(left, right), on);
            case 1 -> outerJoin(left, right, on);
            case 3 -> outerJoin(right, left, on);
            default -> {
                if (!left.isEmpty() || !right.isEmpty()) {
                    throw new NotLocalException("has a FULL JOIN on sharded rows");
                }
                yield Set.of();
            }
        };
    }

    private Set<Integer> merge(TreeNode from) {
        int target = query.number("resultRelation");
        Set<Integer> targets = input(target).split() ? Set.of(target) : Set.of();
        Set<Integer> source = join(from.node("fromlist"));
        List<TreeNode> on = Stream.concat(from.nodes("quals").stream(), query.nodes("mergeJoinCondition").stream())
                .toList();
        boolean inserts = query.nodes("mergeActionList").stream()
                .anyMatch(action -> action.number("commandType") == QueryLocality.INSERT);
        return inserts ? outerJoin(source, targets, on) : outerJoin(targets, source, on);
    }

    private Set<Integer> innerJoin(List<Set<Integer>> sides, List<TreeNode> conditions) {
        connect(conditions, input -> true);
        return sides.stream().flatMap(Set::stream).collect(toSet());
    }

    /** A kept row must find all its matches on its own shard. The condition says nothing about the kept rows. */
    private Set<Integer> outerJoin(Set<Integer> kept, Set<Integer> optional, List<TreeNode> on) {
        int[] before = groups.clone();
        connect(on, optional::contains);
        int[] connected = groups;
        groups = before;
        for (int input : optional) {
            unite(
                    input,
                    Stream.concat(Stream.of(OUTER_ROW), kept.stream())
                            .filter(other -> connected[other] == connected[input])
                            .findFirst()
                            .orElseThrow(QueryBlock::unconnected));
        }
        nullable.addAll(optional);
        return innerJoin(List.of(kept, optional), List.of());
    }

    /** @param filtered the inputs whose rows are dropped where the conditions fail */
    private void connect(List<TreeNode> conditions, Predicate<Integer> filtered) {
        conjuncts(conditions).filter(QueryBlock::isEquality).forEach(equality -> {
            List<Integer> sides = equality.nodes("args").stream()
                    .flatMap(side -> seed(side).stream())
                    .map(Seed::input)
                    .toList();
            if (sides.size() == 2) {
                unite(sides.get(0), sides.get(1));
                sides.stream().filter(filtered).forEach(matched::add);
            }
        });
    }

    private void unite(int one, int other) {
        int replaced = groups[one];
        int group = groups[other];
        groups = Arrays.stream(groups).map(own -> own == replaced ? group : own).toArray();
    }

    private Distribution combined(TreeNode operation) {
        if (operation.is("RANGETBLREF")) {
            return input(operation.number("rtindex"));
        }
        Distribution left = combined(operation.node("larg"));
        Distribution right = combined(operation.node("rarg"));
        Map<Integer, Boolean> seeds = new HashMap<>(left.seeds());
        seeds.keySet().retainAll(right.seeds().keySet());
        seeds.replaceAll((column, notNull) -> notNull && right.seeds().getOrDefault(column, false));
        boolean compares = operation.number("op") != UNION || !operation.flag("all");
        if (left.unsureOfNulls() || right.unsureOfNulls()) {
            throw nullGroup();
        } else if (left.split() != right.split() || (left.split() && compares && !seeds.containsValue(true))) {
            throw new NotLocalException("has a UNION, INTERSECT or EXCEPT of rows that may be on different shards");
        }
        return left.split() ? Distribution.split(seeds) : Distribution.WHOLE;
    }

    /** @param filters whether null and false mean the same here */
    private void checkSubqueries(TreeNode node, boolean filters) {
        if (node.is("CURRENTOFEXPR")) {
            throw new NotLocalException("goes by a cursor, which stands on a row of each shard");
        } else if (node.is("SUBLINK")) {
            Distribution rows = proof.of(node.node("subselect"), this);
            if (rows.split()
                    && !(node.number("subLinkType") == ANY_SUBLINK
                            && conjuncts(node.nodes("testexpr")).anyMatch(test -> looksUpSeed(test, rows, filters)))) {
                throw new NotLocalException("has a subquery on sharded rows that no ID ties to the outer row");
            }
        }
        boolean passesOn = node.is("FROMEXPR")
                || node.is("JOINEXPR")
                || (node.is("BOOLEXPR") && !node.text("boolop").equals("not"));
        node.children("subselect").forEach(child -> checkSubqueries(child, filters && passesOn));
    }

    /** Whether this is {@code id IN (SELECT id ...)}, where a null on another shard cannot change the outcome. */
    private boolean looksUpSeed(TreeNode test, Distribution rows, boolean filters) {
        if (!isEquality(test) || !test.nodes("args").get(1).is("PARAM")) {
            return false;
        }
        Boolean notNull = rows.seeds().get(test.nodes("args").get(1).number("paramid"));
        return notNull != null
                && seed(test.nodes("args").get(0))
                        .filter(seed -> filters || (notNull && seed.notNull()))
                        .isPresent();
    }

    private Optional<Seed> seed(TreeNode expression) {
        if (!expression.is("VAR") || expression.number("varattno") < 1) {
            return Optional.empty();
        }
        QueryBlock owner = up(expression.number("varlevelsup"));
        return owner.seed(expression.number("varno"), expression.number("varattno"))
                .map(seed -> owner.equals(this) ? seed : new Seed(OUTER_ROW, seed.notNull()));
    }

    private Optional<Seed> seed(int input, int column) {
        TreeNode entry = rangeTable.get(input - 1);
        List<TreeNode> aliased = entry.nodes(entry.fields().containsKey("groupexprs") ? "groupexprs" : "joinaliasvars");
        if (!aliased.isEmpty()) {
            return seed(aliased.get(column - 1));
        }
        return Optional.ofNullable(input(input).seeds().get(column))
                .map(notNull ->
                        new Seed(input, (notNull && !nullable.contains(input)) || isTestedNotNull(input, column)));
    }

    private boolean isTestedNotNull(int input, int column) {
        return query.number("commandType") != QueryLocality.MERGE
                && conjuncts(query.node("jointree").nodes("quals"))
                        .filter(test -> test.is("NULLTEST") && test.number("nulltesttype") == 1)
                        .map(test -> test.node("arg"))
                        .anyMatch(tested -> tested.is("VAR")
                                && tested.number("varlevelsup") == 0
                                && tested.number("varno") == input
                                && tested.number("varattno") == column);
    }

    private Distribution input(int number) {
        Distribution rows = inputs.get(number);
        if (rows == null) {
            TreeNode entry = rangeTable.get(number - 1);
            rows = switch (entry.number("rtekind")) {
                case 0 -> proof.relation(entry.oid("relid"), this);
                case 1 -> proof.of(entry.node("subquery"), this);
                case 6 ->
                    Optional.ofNullable(
                                    up(entry.number("ctelevelsup")).commonTables.get(entry.text("ctename")))
                            .orElseThrow(() -> new NotLocalException("uses a WITH query before its definition"));
                default -> {
                    checkSubqueries(entry, false);
                    proof.noteIfRunOnce(entry);
                    yield Distribution.WHOLE;
                }
            };
            inputs.put(number, rows);
        }
        return rows;
    }

    private QueryBlock up(int levels) {
        return levels == 0 ? this : requireNonNull(outer).up(levels - 1);
    }

    private static Stream<TreeNode> conjuncts(List<TreeNode> conditions) {
        return conditions.stream()
                .flatMap(node -> node.text("boolop").equals("and") ? conjuncts(node.nodes("args")) : Stream.of(node));
    }

    private static boolean isEquality(TreeNode node) {
        return node.is("OPEXPR") && node.text("opfuncid").equals(BIGINT_EQUALS);
    }

    private static NotLocalException unconnected() {
        return new NotLocalException("matches sharded rows with others by something else than an ID");
    }
}
