package io.fanfold.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Clusters of the {@code types} schema, filled with awkward values. */
public final class Samples {
    private Samples() {}

    /** @param counts the rows of each shard */
    public static TestCluster cluster(int... counts) {
        TestCluster cluster = new TestCluster(Schemas.TYPES, counts.length);
        try {
            String script = Files.readString(Path.of("src/test/resources/types/.rows/samples.sql"));
            for (int shard = 0; shard < counts.length; shard++) {
                cluster.onShard(
                        shard,
                        script.replace(":seed", Integer.toString(shard))
                                .replace(":count", Integer.toString(counts[shard])));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        cluster.gather();
        return cluster;
    }
}
