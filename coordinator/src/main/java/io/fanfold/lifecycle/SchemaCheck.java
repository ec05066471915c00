package io.fanfold.lifecycle;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Session;
import io.fanfold.error.ErrorCode;
import io.fanfold.locality.LocalityRules;
import io.fanfold.replication.ApplyWorker;
import io.fanfold.replication.Guards;
import io.fanfold.replication.Publication;
import io.fanfold.replication.ReferenceLog;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.Relation;
import io.fanfold.schema.SchemaRules;
import io.fanfold.schema.SchemaRules.Violation;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** A database's schema, held against every rule. */
record SchemaCheck(Catalog catalog, Set<Violation> violations, LocalityRules.Sequences sequences) {
    /** For the tables as the layout lists them. */
    static SchemaCheck of(Session session, Layout layout) {
        return of(session, Relation.readAll(session), layout);
    }

    static SchemaCheck of(Session session, Map<String, Relation> relations, Layout layout) {
        SchemaRules rules = new SchemaRules(relations, layout);
        LocalityRules locality = new LocalityRules(session, rules.catalog(), layout);
        Set<Violation> violations = new LinkedHashSet<>(rules.violations());
        violations.addAll(locality.violations());
        violations.addAll(ApplyWorker.violations(session, rules.catalog()));
        return new SchemaCheck(rules.catalog(), violations, locality.sequences());
    }

    /** For the tables that are served now, whatever others there are. */
    static SchemaCheck ofServed(Session session, Layout layout) {
        Map<String, Relation> relations = Relation.readAll(session);
        SchemaCheck check = of(session, relations, layout.serving(Catalog.read(session, relations)));
        check.violations.removeIf(violation -> violation.rule() == SchemaRules.Rule.LISTING);
        return check;
    }

    /** Without what later scripts may yet bring, and without what was wrong before. */
    SchemaCheck apartFrom(Set<Violation> known) {
        Set<Violation> rest = new LinkedHashSet<>(violations);
        rest.removeIf(violation -> violation.rule() == SchemaRules.Rule.MISSING || known.contains(violation));
        return new SchemaCheck(catalog, rest, sequences);
    }

    SchemaCheck require() {
        refuse(violations);
        return this;
    }

    static void refuse(Collection<Violation> violations) {
        if (!violations.isEmpty()) {
            throw ErrorCode.SCHEMA_REFUSED
                    .error("The schema cannot be sharded as " + Layout.FILE + " describes it")
                    .withDetails(violations.stream().map(Violation::toString).collect(joining("\n")));
        }
    }

    /** Records the tables as served on the reference database, and has their changes published. */
    void installAtSource(Session reference, String layoutText) {
        catalog.save(reference);
        Layout.store(reference, layoutText);
        Guards.installAtSource(reference, catalog);
        ReferenceLog.track(reference, sequences.ofReferenceTables());
        Publication.publish(reference);
    }
}
