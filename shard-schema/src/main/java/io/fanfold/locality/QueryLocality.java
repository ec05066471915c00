package io.fanfold.locality;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Proves from a statement's parse tree that running it on each shard adds up to running it once on all rows.
 *
 * <p>Two rows whose seed columns are equal are on the same shard. So a join is local if such equalities connect all its
 * sharded tables, a group or a window if its key has a seed column, and a subquery if an equality ties it to the outer
 * row. The tree is the parser's, so the verdict does not depend on statistics or on a plan.
 */
final class QueryLocality {
    /** What the tree refers to by OID. */
    interface Lookup {
        /** A view's query; empty for a table. */
        Optional<TreeNode> view(long relation);

        Distribution table(long relation);

        boolean isVolatile(long function);

        /** Whether the statement numbers rows in the order in which they come. */
        boolean numbersRows(TreeNode statement);
    }

    static final int SELECT = 1;
    static final int INSERT = 3;
    static final int MERGE = 5;

    private final Lookup lookup;
    private boolean readsSplitRows;
    private boolean sortsSplitRows;
    private @Nullable String needsWholeRows;

    private QueryLocality(Lookup lookup) {
        this.lookup = lookup;
    }

    /** Whether the statement reads sharded rows at all. Throws {@link NotLocalException} if it needs several shards'. */
    static boolean prove(TreeNode query, Lookup lookup) {
        QueryLocality proof = new QueryLocality(lookup);
        Distribution rows = proof.of(query, null);
        if (rows.unsureOfNulls()) {
            throw QueryBlock.nullGroup();
        } else if (proof.sortsSplitRows && lookup.numbersRows(query)) {
            throw new NotLocalException("numbers rows in an order, which each shard would apply to its own rows");
        } else if (proof.readsSplitRows && proof.needsWholeRows != null) {
            throw new NotLocalException(proof.needsWholeRows);
        }
        return proof.readsSplitRows;
    }

    Distribution of(TreeNode query, @Nullable QueryBlock outer) {
        Distribution rows = new QueryBlock(this, query, outer).distribution();
        sortsSplitRows |= rows.split() && !query.nodes("sortClause").isEmpty() && !query.flag("hasDistinctOn");
        if (outer != null && !rows.split()) {
            noteIfRunOnce(query);
        }
        return rows;
    }

    Distribution relation(long oid, QueryBlock user) {
        Distribution rows = lookup.view(oid).map(view -> of(view, user)).orElseGet(() -> lookup.table(oid));
        readsSplitRows |= rows.split();
        return rows;
    }

    /** Notes something that is wrong if the statement runs on each shard. */
    void needsWholeRows(String reason) {
        needsWholeRows = reason;
    }

    /** One PostgreSQL runs what depends on no outer row once, and each shard would run it again. */
    void noteIfRunOnce(TreeNode part) {
        boolean correlated = part.descendants()
                .anyMatch(node -> node.is("VAR") && (!part.is("QUERY") || node.number("varlevelsup") > 0));
        if (!correlated
                && part.descendants().anyMatch(node -> node.is("FUNCEXPR") && lookup.isVolatile(node.oid("funcid")))) {
            needsWholeRows("has a subquery with a volatile function, which would give each shard another value");
        }
    }
}
