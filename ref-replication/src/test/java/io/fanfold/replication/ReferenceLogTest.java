package io.fanfold.replication;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ReferenceLogTest {
    @Test
    void aCopyThatLagsHasNothingThatItsSourceLacks() {
        assertThat(log("a", 1, 5).exceeds(log("a", 1, 9))).isFalse();
        assertThat(log("a", 1, 0).exceeds(log("a", 1, 9))).isFalse();
        assertThat(log("a", 1, 900).exceeds(log("a", 501, 1500))).isFalse();
        assertThat(log("a", 1, 5).exceeds(log("a", 4001, 5000))).isFalse();
    }

    @Test
    void aCopyExceedsASourceThatWasRestoredEvenIfThatHasGoneOnSince() {
        assertThat(log("a", 1, 9).exceeds(log("a", 1, 5))).isTrue();
        assertThat(log("a", 4001, 5000).exceeds(log("a", 1, 0))).isTrue();
        assertThat(log("a", 1, 5).exceeds(log("b", 1, 9))).isTrue();
    }

    private static ReferenceLog log(String history, long first, long last) {
        SortedMap<Long, ReferenceLog.Entry> entries = new TreeMap<>();
        LongStream.rangeClosed(first, last)
                .forEach(position -> entries.put(position, new ReferenceLog.Entry(history + position, null)));
        return new ReferenceLog(entries);
    }
}
