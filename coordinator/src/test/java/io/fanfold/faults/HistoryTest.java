package io.fanfold.faults;

import static io.fanfold.schema.SystemSchema.REFERENCE_SEED;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.faults.History.Outcome;
import io.fanfold.faults.History.Row;
import io.fanfold.faults.History.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The checker excuses just what a restore may lose. */
class HistoryTest {
    private static final Set<Integer> BOTH = Set.of(0, 1);

    private final History history = new History();
    private final List<Row> rows = new ArrayList<>();

    @Test
    void aShardLosesOnlyItsOwnRowsBetweenItsBackupAndItsEnd() {
        long before = write(history.now(), Outcome.ACKNOWLEDGED, false, 0);
        long straddling = history.now();
        long backup = history.now();
        write(straddling, Outcome.ACKNOWLEDGED, false, 0);
        write(history.now(), Outcome.ACKNOWLEDGED, false, 0);
        long otherHalf = write(history.now(), Outcome.ACKNOWLEDGED, false, 1);
        long bothHalves = write(history.now(), Outcome.ACKNOWLEDGED, false);
        history.addLoss(1, backup);
        long after = write(history.now(), Outcome.UNKNOWN, false, 0);

        assertThat(history.check(rows))
                .containsExactlyInAnyOrder(
                        "half write " + before,
                        "half write " + otherHalf,
                        "lost write " + bothHalves,
                        "half write " + after);
    }

    @Test
    void aStoreLosesOnlyTheKeyOfARetryThatSpansItsRestore() {
        long backup = history.now();
        long early = write(history.now(), Outcome.ACKNOWLEDGED, true, 0, 1, 0, 1);
        long halved = write(history.now(), Outcome.ACKNOWLEDGED, false, 0);
        long spanning = history.now();
        long unkeyed = history.now();
        history.addLoss(History.STORE, backup);
        write(spanning, Outcome.ACKNOWLEDGED, true, 0, 1, 0, 1);
        write(unkeyed, Outcome.ACKNOWLEDGED, false, 0, 1, 0, 1);

        assertThat(history.check(rows))
                .containsExactlyInAnyOrder(
                        "repeated write " + early, "half write " + halved, "repeated write " + unkeyed);
    }

    @Test
    void theReferenceDatabaseLosesOnlyWhatNoShardHas() {
        long backup = history.now();
        long copied = history.now();
        Set<Integer> source = Set.of(REFERENCE_SEED);
        history.add(new Write(copied, "labels", source, history.now(), Outcome.ACKNOWLEDGED, false, true));
        history.add(new Write(history.now(), "labels", source, history.now(), Outcome.ACKNOWLEDGED, false, false));
        history.addLoss(REFERENCE_SEED, backup);

        assertThat(history.check(rows)).containsExactly("lost write " + copied);
    }

    @Test
    void noLossExcusesARepeatedIdOrARefusedWrite() {
        long backup = history.now();
        history.addId("entries", 0, history.now());
        long refused = write(history.now(), Outcome.REFUSED, false, 0, 1);
        history.addLoss(0, backup);

        assertThat(history.check(rows))
                .containsExactlyInAnyOrder("repeated ID 0 of entries", "refused write " + refused);
    }

    /** A write to shards 0 and 1 that is answered now, and has rows on {@code stored}. */
    private long write(long sent, Outcome outcome, boolean keyed, int... stored) {
        history.add(new Write(sent, "entries", BOTH, history.now(), outcome, keyed, false));
        for (int seed : stored) {
            rows.add(new Row(sent, "entries", rows.size(), seed));
        }
        return sent;
    }
}
