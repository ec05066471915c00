package io.fanfold.locality;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A node of a parse tree as PostgreSQL stores it in a {@code pg_node_tree}. A field holds text, a node or a list. */
record TreeNode(String type, Map<String, Object> fields) {
    private static final Pattern TOKEN = Pattern.compile("[(){}]|(?:[^\\s(){}\\\\]|\\\\.)++", Pattern.DOTALL);

    /** The nodes at the top of the text, however deep in lists. */
    static List<TreeNode> parse(String text) {
        Iterator<String> tokens =
                TOKEN.matcher(text).results().map(MatchResult::group).iterator();
        return nodesIn(value(tokens.next(), tokens)).toList();
    }

    boolean is(String other) {
        return type.equals(other);
    }

    /** Empty for a field that is null, or that this version of PostgreSQL lacks. */
    String text(String field) {
        return fields.get(field) instanceof String text && !text.equals("<>") ? text : "";
    }

    int number(String field) {
        return Integer.parseInt(text(field));
    }

    long oid(String field) {
        return Long.parseLong(text(field));
    }

    boolean flag(String field) {
        return text(field).equals("true");
    }

    List<TreeNode> nodes(String field) {
        return nodesIn(fields.getOrDefault(field, "")).toList();
    }

    TreeNode node(String field) {
        return nodes(field).get(0);
    }

    /** The nodes in all fields but those named. */
    Stream<TreeNode> children(String... leftOut) {
        return fields.entrySet().stream()
                .filter(field -> !Arrays.asList(leftOut).contains(field.getKey()))
                .flatMap(field -> nodesIn(field.getValue()));
    }

    /** This node and all below it. */
    Stream<TreeNode> descendants() {
        return Stream.concat(Stream.of(this), children().flatMap(TreeNode::descendants));
    }

    private static Stream<TreeNode> nodesIn(Object value) {
        return value instanceof TreeNode node
                ? Stream.of(node)
                : value instanceof List<?> list ? list.stream().flatMap(TreeNode::nodesIn) : Stream.empty();
    }

    private static Object value(String first, Iterator<String> tokens) {
        if (first.equals("(")) {
            List<Object> items = new ArrayList<>();
            for (String next = tokens.next(); !next.equals(")"); next = tokens.next()) {
                items.add(value(next, tokens));
            }
            return items;
        } else if (!first.equals("{")) {
            return first;
        }
        TreeNode node = new TreeNode(tokens.next(), new LinkedHashMap<>());
        for (String next = tokens.next(); !next.equals("}"); next = tokens.next()) {
            // What starts with no colon is a byte of a constant.
            if (next.startsWith(":")) {
                node.fields.put(next.substring(1), value(tokens.next(), tokens));
            }
        }
        return node;
    }
}
