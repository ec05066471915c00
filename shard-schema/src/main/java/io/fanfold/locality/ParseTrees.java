package io.fanfold.locality;

import io.fanfold.database.Quote;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Table;
import io.fanfold.script.Lexer;
import io.fanfold.script.Statement;
import io.fanfold.script.Token;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Has the reference database parse a statement, and looks up for {@link QueryLocality} what the tree refers to. */
final class ParseTrees implements QueryLocality.Lookup {
    private static final long FIRST_USER_OID = 16_384;
    private static final String NEXTVAL = "1574";

    private final Session reference;
    private final Catalog catalog;
    private final Resolver resolver;
    private final Function<String, StatementRouter.Contents> contents;

    ParseTrees(
            Session reference,
            Catalog catalog,
            Resolver resolver,
            Function<String, StatementRouter.Contents> contents) {
        this.reference = reference;
        this.catalog = catalog;
        this.resolver = resolver;
        this.contents = contents;
    }

    boolean isWhole(Footprint.Target target) {
        return target.role() == Footprint.Role.REFERENCE
                || (target.role() == Footprint.Role.OTHER
                        && contents.apply(target.sql()) instanceof StatementRouter.Contents.Equal);
    }

    /** As {@link QueryLocality#prove}. */
    boolean prove(Statement statement) {
        if (statement.startsWith("do")) {
            proveBlock(statement);
            return true;
        } else if (statement.startsWithAny("call", "copy", "explain", "alter")) {
            throw unseen(statement);
        }
        return prove(parse(statement));
    }

    /** A block is local if its statements on sharded rows are, and nothing else in it depends on those rows. */
    private void proveBlock(Statement statement) {
        Block block = Block.of(statement);
        if (block.seesOutcomes() || usesSplitRows(block.control())) {
            throw unseen(statement);
        }
        for (Statement inner : block.statements()) {
            if (!usesSplitRows(inner.sql())) {
                continue;
            }
            List<TreeNode> trees = new ArrayList<>();
            if (reference.attempt(() -> trees.add(parse(inner))).isPresent()) {
                // It may name a column that the block adds. If it names a variable, this fails too.
                reference.execute("SAVEPOINT fanfold_block");
                reference.attempt(() -> {
                    statement.run(reference);
                    trees.add(parse(inner));
                });
                reference.execute("ROLLBACK TO fanfold_block; RELEASE fanfold_block");
            }
            if (trees.isEmpty() || namesNewTable(trees.get(0)) || !prove(trees.get(0))) {
                throw unseen(statement);
            }
        }
    }

    private boolean usesSplitRows(String sql) {
        return !resolver.footprint(sql).ofTables().allMatch(use -> isWhole(use.target()));
    }

    private boolean namesNewTable(TreeNode tree) {
        return tree.descendants()
                .filter(node -> node.is("RANGETBLENTRY") && node.number("rtekind") == 0)
                .anyMatch(node -> node.oid("relid") >= FIRST_USER_OID
                        && resolver.target(node.oid("relid")).isEmpty());
    }

    private boolean prove(TreeNode tree) {
        refuseHiddenCalls(tree);
        return QueryLocality.prove(tree, this);
    }

    /** A function with a standard body keeps its statement's tree, and runs nothing. */
    private TreeNode parse(Statement statement) {
        reference.execute("SAVEPOINT fanfold_parse");
        reference.execute(
                "SET LOCAL check_function_bodies = on; CREATE FUNCTION _fanfold.parsed() RETURNS void LANGUAGE sql BEGIN ATOMIC "
                        + query(statement) + "\n; END");
        String tree = reference.text("SELECT prosqlbody FROM pg_proc WHERE oid = '_fanfold.parsed'::regproc");
        reference.execute("ROLLBACK TO fanfold_parse; RELEASE fanfold_parse");
        return TreeNode.parse(tree).get(0);
    }

    private static NotLocalException unseen(Statement statement) {
        return new NotLocalException("works on sharded rows within "
                + statement.head().split(" ", 2)[0].toUpperCase(Locale.ROOT) + ", in a way that Fanfold cannot follow");
    }

    /** IDs are left out: they are in no order across shards anyway. */
    @Override
    public boolean numbersRows(TreeNode statement) {
        return statement
                .descendants()
                .anyMatch(node -> node.text("funcid").equals(NEXTVAL)
                        || (node.is("QUERY")
                                && node.number("commandType") == QueryLocality.INSERT
                                && hasSerialDefault(node)));
    }

    private boolean hasSerialDefault(TreeNode insert) {
        long table =
                insert.nodes("rtable").get(insert.number("resultRelation") - 1).oid("relid");
        return reference.test(
                """
                SELECT true FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                WHERE attrelid = ?::oid AND attnum <> ALL (?::smallint[]) AND attname IS DISTINCT FROM ?
                  AND (attidentity <> '' OR adbin::text LIKE ?)
                """,
                table,
                Quote.array(insert.nodes("targetList").stream()
                        .map(entry -> entry.text("resno"))
                        .toList()),
                resolver.target(table)
                        .map(target -> catalog.tables().get(target.name()))
                        .map(Table::idColumn)
                        .orElse(null),
                "%:funcid " + NEXTVAL + " %");
    }

    @Override
    public Optional<TreeNode> view(long relation) {
        return reference
                .texts(
                        "SELECT ev_action FROM pg_rewrite JOIN pg_class c ON c.oid = ev_class AND relkind = 'v'"
                                + " WHERE ev_class = ?::oid AND ev_type = '1' AND ev_class >= 16384",
                        relation)
                .stream()
                .findFirst()
                .map(text -> TreeNode.parse(text).get(0));
    }

    @Override
    public Distribution table(long relation) {
        Footprint.Target target = resolver.target(relation).orElse(null);
        if (target == null || isWhole(target)) {
            return Distribution.WHOLE;
        }
        Map<String, Boolean> seeds = new HashMap<>();
        if (target.role() == Footprint.Role.SHARDED) {
            Table table = catalog.table(target.name());
            table.seedColumns().stream()
                    .map(table.relation()::column)
                    .filter(column -> !column.mayDangle() || column.name().equals(table.idColumn()))
                    .forEach(column -> seeds.put(column.name(), !column.nullable()));
        } else if (target.kind() != 'm'
                && contents.apply(target.sql()) instanceof StatementRouter.Contents.Split split) {
            seeds.putAll(split.seedColumns());
        } else {
            throw new NotLocalException("reads " + target.name() + ", which has other rows on each database");
        }
        return Distribution.split(seeds.entrySet().stream()
                .collect(Collectors.toMap(
                        seed -> (int) reference.number(
                                "SELECT attnum FROM pg_attribute WHERE attrelid = ?::oid AND attname = ?",
                                relation,
                                seed.getKey()),
                        Map.Entry::getValue)));
    }

    @Override
    public boolean isVolatile(long function) {
        return reference.test("SELECT provolatile = 'v' FROM pg_proc WHERE oid = ?::oid", function);
    }

    /** An implicit cast or {@code row.name} calls a function without naming it as one. */
    private void refuseHiddenCalls(TreeNode tree) {
        List<String> oids = tree.descendants()
                .flatMap(node -> Stream.of(node.text("funcid"), node.text("opfuncid")))
                .filter(oid -> !oid.isEmpty())
                .distinct()
                .toList();
        for (String function : reference.texts(
                "SELECT oid::regproc FROM pg_proc WHERE oid = ANY (?::oid[]) AND oid >= 16384", Quote.array(oids))) {
            if (resolver.footprint("SELECT " + function + "()")
                    .ofTables()
                    .anyMatch(use ->
                            use.verb() != Mentions.Verb.INSERT && !use.via().vouched() && !isWhole(use.target()))) {
                throw new NotLocalException("calls the function " + function + ", which would see one shard's rows");
            }
        }
    }

    /** The statement without what makes a table of its rows. */
    private static String query(Statement statement) {
        String sql = statement.sql();
        Lexer lexer = new Lexer(sql);
        Token previous = lexer.next();
        int depth = previous.is("(") ? 1 : 0;
        for (Token token = lexer.next(); token.kind() != Token.Kind.END; previous = token, token = lexer.next()) {
            depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            if (depth == 0 && token.is("as") && statement.startsWith("create")) {
                return sql.substring(token.end())
                        .replaceFirst("(?is)\\s+with\\s+data\\z", "")
                        .replaceFirst("(?is).*\\swith\\s+no\\s+data\\z", "SELECT");
            } else if (depth == 0 && token.is("into") && !previous.is("insert") && !previous.is("merge")) {
                Token rest = lexer.next();
                while (!rest.is("from") && rest.kind() != Token.Kind.END) {
                    rest = lexer.next();
                }
                return sql.substring(0, token.start()) + sql.substring(rest.start());
            }
        }
        return sql;
    }
}
