package io.fanfold.topology;

import io.fanfold.error.ErrorCode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** @param shards in the order of their seeds */
public record ShardMap(Header header, List<Shard> shards) {
    static final int FORMAT = 1;
    static final ShardMap EMPTY = new ShardMap(new Header(FORMAT, 0, 0, 0, false), List.of());

    /**
     * @param version rises with every change
     * @param epoch rises with the changes that a coordinator must not miss
     * @param nextSeed seeds are never reused
     * @param founded whether a shard has ever served
     */
    public record Header(int format, long version, long epoch, int nextSeed, boolean founded) {}

    public Optional<Shard> find(String name) {
        for (Shard shard : shards) {
            if (shard.name().equals(name)) {
                return Optional.of(shard);
            }
        }
        return Optional.empty();
    }

    public Shard shard(String name) {
        return find(name).orElseThrow(() -> ErrorCode.NOT_FOUND.error("There is no shard \"" + name + "\""));
    }

    public List<Shard> serving() {
        return shards.stream().filter(Shard::serves).toList();
    }

    /** The change that takes this map to one with {@code shard} added, replaced or removed. */
    MapChange change(MapChange.Type type, @Nullable Shard shard) {
        long version = header.version() + 1;
        if (shard == null) {
            return new MapChange(
                    type, new Header(FORMAT, version, header.epoch(), header.nextSeed(), header.founded()), null);
        }
        boolean fenced = type == MapChange.Type.SHARD_REMOVED
                || find(shard.name())
                        .filter(before -> mustNotBeMissed(before, shard))
                        .isPresent();
        return new MapChange(
                type,
                new Header(
                        FORMAT,
                        version,
                        header.epoch() + (fenced ? 1 : 0),
                        Math.max(header.nextSeed(), shard.seed() + 1),
                        header.founded() || shard.serves()),
                shard.asOf(version));
    }

    ShardMap apply(MapChange change) {
        List<Shard> changed = new ArrayList<>(shards);
        Shard shard = change.shard();
        if (shard != null) {
            changed.removeIf(other -> other.name().equals(shard.name()));
            if (change.type() != MapChange.Type.SHARD_REMOVED) {
                changed.add(shard);
            }
        }
        return of(change.header(), changed);
    }

    static ShardMap of(Header header, List<Shard> shards) {
        if (header.format() > FORMAT) {
            throw ErrorCode.MISCONFIGURED
                    .error("A newer Fanfold wrote the shard map: it has format " + header.format())
                    .withHint("Upgrade Fanfold; this release reads format " + FORMAT + ".");
        }
        return new ShardMap(
                header,
                shards.stream().sorted(Comparator.comparingInt(Shard::seed)).toList());
    }

    private static boolean mustNotBeMissed(Shard before, Shard after) {
        return before.serves() != after.serves()
                || before.writable() != after.writable()
                || (before.priority() > 0 && after.priority() == 0)
                || !before.url().equals(after.url());
    }
}
