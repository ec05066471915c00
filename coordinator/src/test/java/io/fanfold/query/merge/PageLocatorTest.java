package io.fanfold.query.merge;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.fanout.Row;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;

class PageLocatorTest {
    private static final Merge BY_RANK = Merge.by(Comparator.comparingLong(row -> row.number(0)));

    /** The numbers from 0 up, dealt out to shards. It counts what a search costs. */
    private static final class Dealt implements PageLocator.Reader {
        final List<List<Integer>> shards = new ArrayList<>();
        final long[] furthest;
        int rounds;
        long keys;

        Dealt(int shardCount, int rows, IntUnaryOperator shardOf) {
            furthest = new long[shardCount];
            IntStream.range(0, shardCount).forEach(shard -> shards.add(new ArrayList<>()));
            IntStream.range(0, rows)
                    .forEach(rank -> shards.get(shardOf.applyAsInt(rank)).add(rank));
        }

        List<Long> page(long offset, int limit) {
            return new PageLocator(shards.size(), offset, limit, BY_RANK)
                    .locate(this).stream().map(row -> row.number(0)).toList();
        }

        Optional<List<Long>> guess(long offset, int limit) {
            return new PageLocator(shards.size(), offset, limit, BY_RANK)
                    .guess(run -> IntStream.range(0, shards.size())
                            .mapToObj(shard -> read(shard, run))
                            .toList())
                    .map(rows -> rows.stream().map(row -> row.number(0)).toList());
        }

        @Override
        public List<List<List<Row>>> read(List<List<PageLocator.Probe>> probes) {
            rounds++;
            return IntStream.range(0, shards.size())
                    .mapToObj(shard -> probes.get(shard).stream()
                            .map(probe -> read(shard, probe))
                            .toList())
                    .toList();
        }

        private List<Row> read(int shard, PageLocator.Probe probe) {
            List<Integer> ranks = shards.get(shard);
            int to = (int) Math.min(probe.position() - 1 + probe.count(), ranks.size());
            furthest[shard] = Math.max(furthest[shard], to);
            List<Integer> found = ranks.subList((int) Math.min(probe.position() - 1, to), to);
            keys += found.size();
            return found.stream()
                    .map(rank -> new Row(shard, new byte[][] {rank.toString().getBytes(US_ASCII)}))
                    .toList();
        }
    }

    @Property(tries = 600, seed = "42", shrinking = ShrinkingMode.OFF)
    void findsThePageHoweverTheRowsAreDealt(@ForAll Random random) {
        int shards = 1 + random.nextInt(16);
        int rows = random.nextInt(random.nextBoolean() ? 300 : 60_000);
        int lump = List.of(1, 1, 50, 1000, 20_000).get(random.nextInt(5));
        double skew = 1 + random.nextInt(4);
        int[] owners = IntStream.rangeClosed(0, rows / lump)
                .map(i -> (int) (shards * Math.pow(random.nextDouble(), skew)))
                .toArray();
        Dealt dealt = new Dealt(shards, rows, rank -> owners[rank / lump]);
        long offset = random.nextInt(8) == 0 ? rows * 1000L : random.nextInt(rows + 30);
        int limit = 1 + random.nextInt(random.nextBoolean() ? 21 : 2000);

        assertThat(dealt.page(offset, limit))
                .isEqualTo(LongStream.range(offset, Math.min(offset + limit, rows))
                        .boxed()
                        .toList());
        assertThat(dealt.rounds).isLessThanOrEqualTo(12 + 2 * shards);
        dealt.guess(offset, limit).ifPresent(guessed -> assertThat(guessed).isEqualTo(dealt.page(offset, limit)));
    }

    @Test
    void evenShardsAreReadLittleFurtherThanTheirPart() {
        Random random = new Random(1);
        Dealt dealt = new Dealt(4, 2_000_000, rank -> random.nextInt(4));

        assertThat(dealt.page(1_000_000, 21)).startsWith(1_000_000L).hasSize(21);
        assertThat(dealt.rounds).isLessThanOrEqualTo(3);
        assertThat(dealt.keys).isLessThan(2000);
        assertThat(LongStream.of(dealt.furthest).sum()).isLessThan(1_020_000);
        assertThat(IntStream.range(10, 110)
                        .filter(page -> dealt.guess(page * 20L, 21).isPresent())
                        .count())
                .isGreaterThan(90);
    }

    @Test
    void convergesWhenOneShardHoldsAllRecentRows() {
        Dealt dealt = new Dealt(4, 3_000_000, rank -> rank < 1_500_000 ? 3 : rank % 3);

        assertThat(dealt.page(1_000_000, 21)).startsWith(1_000_000L).hasSize(21);
        assertThat(dealt.rounds).isLessThanOrEqualTo(5);
        assertThat(LongStream.of(dealt.furthest).sum()).isLessThan(2_000_000);
    }
}
