package io.fanfold.lifecycle;

import static io.fanfold.database.Quote.identifier;
import static java.util.Objects.requireNonNull;

import io.fanfold.database.Session;
import io.fanfold.locality.LocalityRules;
import io.fanfold.schema.Catalog;
import io.fanfold.schema.Layout;
import io.fanfold.schema.RowSecurity;
import io.fanfold.schema.Sequence;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Keeps the user's sequences unique across shards, as {@link Sequence} describes.
 *
 * @param stride how many seeds share each sequence
 */
record Interleaving(Session reference, int stride) {
    /** With the stride that is in force. */
    static Interleaving of(Session reference) {
        return new Interleaving(reference, (int) reference.number("SELECT stride FROM _fanfold.node"));
    }

    /**
     * The reference database's sequences that sharded rows may draw from.
     *
     * @param further more sequences, and tables with theirs, that each shard draws from
     */
    List<Sequence> wanted(Catalog catalog, LocalityRules.Sequences drawn, Set<String> further) {
        Set<String> names = new HashSet<>(catalog.shardedSql());
        names.addAll(drawn.ofShardedTables());
        names.addAll(further);
        return Sequence.readAll(reference).values().stream()
                .filter(sequence ->
                        sequence.table() == null || names.contains(sequence.table()) || names.contains(sequence.sql()))
                .filter(sequence -> !sequence.isCounter(catalog)
                        && !drawn.ofReferenceTables().contains(sequence.sql()))
                .toList();
    }

    /** For the schema that is served. */
    List<Sequence> wanted() {
        Catalog catalog = Catalog.read(reference);
        return wanted(catalog, new LocalityRules(reference, catalog, Layout.stored(reference)).sequences(), Set.of());
    }

    /** Those that the shard does not hand out just its own part of. */
    List<Sequence> misfits(List<Sequence> wanted, Session shard, int seed) {
        Map<String, Sequence> own = wanted.isEmpty() ? Map.of() : Sequence.readAll(shard);
        return wanted.stream()
                .filter(source ->
                        own.containsKey(source.sql()) && !own.get(source.sql()).isInterleaved(source, stride, seed))
                .toList();
    }

    /** Starts afresh, past all values so far, each sequence that does not fit on some shard. Call within transactions on all. */
    void restart(List<Sequence> wanted, Map<Integer, Session> shards) {
        Set<Sequence> misfits = new HashSet<>();
        shards.forEach((seed, shard) -> misfits.addAll(misfits(wanted, shard, seed)));
        if (misfits.isEmpty()) {
            return;
        }
        Map<Integer, Map<String, Sequence>> states = new HashMap<>();
        shards.forEach((seed, shard) -> {
            Sequence.lock(shard, misfits.stream().map(Sequence::sql).toList());
            states.put(seed, Sequence.readAll(shard));
        });
        for (Sequence misfit : misfits) {
            Map<Integer, Sequence> own = new HashMap<>();
            states.forEach((seed, all) ->
                    Optional.ofNullable(all.get(misfit.sql())).ifPresent(sequence -> own.put(seed, sequence)));
            Sequence source = misfit.movedPast(reference, own.values());
            own.forEach(
                    (seed, sequence) -> sequence.interleave(requireNonNull(shards.get(seed)), source, stride, seed));
        }
    }

    /** Has one shard, which is joining or catching up, fall in with the others. */
    void follow(List<Sequence> wanted, Session shard, int seed) {
        for (Sequence source : seed < stride ? misfits(wanted, shard, seed) : List.<Sequence>of()) {
            requireNonNull(Sequence.readAll(shard).get(source.sql())).interleave(shard, source, stride, seed);
        }
    }

    /**
     * A serial column that is added to a table numbers each shard's rows from 1. This numbers them again, in turn with the
     * other shards.
     *
     * @param before the shard's sequences before the statement
     * @param unused those that have numbered no row on the reference database, and so only rows that are the shard's own
     */
    void renumber(Session shard, int seed, Catalog catalog, Set<String> before, Set<String> unused) {
        for (Sequence added : Sequence.readAll(shard).values()) {
            if (added.called()
                    && !before.contains(added.sql())
                    && added.table() != null
                    && (catalog.shardedSql().contains(added.table()) || unused.contains(added.sql()))
                    && !added.isCounter(catalog)) {
                shard.execute("ALTER SEQUENCE " + added.sql() + " RESTART");
                Sequence fresh = requireNonNull(Sequence.readAll(shard).get(added.sql()));
                fresh.interleave(shard, fresh, Math.max(stride, seed + 1), seed);
                RowSecurity.lifted(
                        shard,
                        catalog.shardedSql(),
                        () -> shard.execute(
                                "SET LOCAL session_replication_role = replica; UPDATE %s SET %s = DEFAULT; SET LOCAL session_replication_role = origin"
                                        .formatted(added.table(), identifier(requireNonNull(added.column())))));
            }
        }
    }
}
