package io.fanfold.locality;

import io.fanfold.database.Resource;
import io.fanfold.database.Session;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.SchemaRules.Violation;
import io.fanfold.schema.Table;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Finds the triggers, defaults, checks, policies and rules that would see one database's rows and mean all. */
public final class LocalityRules {
    private static final String QUERY = Resource.read(LocalityRules.class, "attached.sql");

    private final Layout layout;
    private final Set<Violation> violations = new LinkedHashSet<>();
    private final Sequences sequences = new Sequences(new TreeSet<>(), new TreeSet<>());
    private final Set<String> copyReaders = new TreeSet<>();

    /** The sequences that the tables' code draws from. Only the reference database may hand out those of reference tables. */
    public record Sequences(Set<String> ofReferenceTables, Set<String> ofShardedTables) {}

    /**
     * Code that runs when a table's rows are read or written.
     *
     * @param unreadable why its text does not tell what it sees, if so
     */
    private record Attached(
            Table table, String kind, String name, @Nullable String unreadable, Footprint footprint) {}

    public LocalityRules(Session session, Catalog catalog, Layout layout) {
        this(session, catalog, layout, new Resolver(session, catalog, layout));
    }

    LocalityRules(Session session, Catalog catalog, Layout layout, Resolver resolver) {
        this.layout = layout;
        record Found(
                String table,
                String kind,
                String name,
                String sql,
                @Nullable String unreadable) {}
        List<Attached> all = new ArrayList<>();
        for (Found found : session.list(
                QUERY,
                row -> new Found(
                        row.getString(1), row.getString(2), row.getString(3), row.getString(4), row.getString(5)))) {
            Table table = catalog.tables().get(found.table());
            // An ID's default is replaced on the shards.
            if (table != null
                    && !(found.kind().equals("default of") && found.name().equals(table.idColumn()))) {
                all.add(new Attached(
                        table, found.kind(), found.name(), found.unreadable(), resolver.footprint(found.sql())));
            }
        }
        all.forEach(code -> code.footprint()
                .sequences()
                .forEach(sequence -> (code.table().sharded()
                                ? sequences.ofShardedTables()
                                : sequences.ofReferenceTables())
                        .add(sequence.sql())));
        all.forEach(this::check);
    }

    public Set<Violation> violations() {
        return violations;
    }

    public Sequences sequences() {
        return sequences;
    }

    /** The sharded tables whose code may read a shard's copy of a reference table. */
    public Set<String> copyReaders() {
        return copyReaders;
    }

    private void check(Attached code) {
        boolean sharded = code.table().sharded();
        if (sharded
                && (!code.footprint().unreadable().isEmpty()
                        || code.footprint()
                                .ofTables()
                                .anyMatch(use -> use.target().role() == Footprint.Role.REFERENCE))) {
            copyReaders.add(code.table().name());
        }
        for (Footprint.Use use : code.footprint().ofTables().toList()) {
            Footprint.Role role = use.target().role();
            String does =
                    (use.changesRows() ? "writes to " : "reads ") + use.target().name();
            if (!sharded && role == Footprint.Role.SHARDED) {
                refuse(
                        code,
                        use.via(),
                        does + ", whose rows are not on the reference database",
                        "Drop it and do that in the application, or list "
                                + use.target().name() + " as reference");
            } else if (sharded && role == Footprint.Role.REFERENCE && use.changesRows()) {
                refuse(
                        code,
                        use.via(),
                        does + ", of which a shard has only a copy",
                        "Drop it and do that in the application, or list "
                                + use.target().name() + " as sharded");
            } else if (sharded && role != Footprint.Role.REFERENCE && !isOwnRow(code.table(), use)) {
                refuseUnlessVouched(code, use.via(), does + ", and sees only one shard's rows of it");
            }
        }
        code.footprint()
                .unreadable()
                .forEach(via -> refuseUnlessVouched(code, via, "runs SQL that Fanfold cannot read"));
        String unknown = code.footprint().has(Mentions.Trait.DRAWS_UNKNOWN)
                ? "draws from a sequence whose name it computes"
                : code.unreadable();
        if (sharded && unknown != null) {
            refuseUnlessVouched(
                    code,
                    new Footprint.Via(
                            null,
                            code.footprint().calls().stream().anyMatch(name -> layout.vouchesFor("public", name))),
                    unknown);
        }
        code.footprint()
                .sequences()
                .filter(sequence -> sharded && sequences.ofReferenceTables().contains(sequence.sql()))
                .forEach(sequence -> refuse(
                        code,
                        new Footprint.Via(null, false),
                        "draws from the sequence " + sequence.name()
                                + ", as a reference table does, so values would come twice",
                        "Give one of them a sequence of its own"));
    }

    private static boolean isOwnRow(Table table, Footprint.Use use) {
        return use.target().name().equals(table.name())
                && use.rowKey() != null
                && use.rowKey().equals(table.idColumn());
    }

    private void refuseUnlessVouched(Attached code, Footprint.Via via, String reason) {
        if (!via.vouched() && !layout.vouchesFor("public", code.name())) {
            refuse(
                    code,
                    via,
                    reason,
                    "If it reaches only rows of the same family, add \"shard_local: ["
                            + Objects.requireNonNullElse(via.function(), code.name()) + "]\" to " + Layout.FILE
                            + "; if not, drop it");
        }
    }

    private void refuse(Attached code, Footprint.Via via, String reason, String remedy) {
        violations.add(new Violation(
                SchemaRules.Rule.LOCALITY,
                code.table().name(),
                code.name(),
                "the " + code.kind() + " " + code.name()
                        + (via.function() == null ? "" : ", through the function " + via.function() + ",") + " "
                        + reason,
                remedy));
    }
}
