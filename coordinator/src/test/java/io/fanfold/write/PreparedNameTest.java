package io.fanfold.write;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PreparedNameTest {
    private static final UUID ORIGIN = UUID.fromString("a17f2eee-7d79-420f-bd71-a7c0ac436186");

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 25, 26, 1000})
    void aNameFitsAndReadsBack(int participants) {
        PreparedName name = new PreparedName(
                new TransactionId(99_999_999_999L, ORIGIN, 999_999_999_999_999_999L),
                999,
                Collections.nCopies(participants, 999));

        assertThat(name.toString()).hasSizeLessThan(200);
        assertThat(PreparedName.parse(name.toString())).contains(name);
        assertThat(name.hasReceipts()).isEqualTo(participants > 1);
    }

    @Test
    void theReferenceDatabaseHasANegativeSeed() {
        assertThat(PreparedName.parse("fanfold_" + ORIGIN + "_-1_7_12_-1_0"))
                .contains(new PreparedName(new TransactionId(7, ORIGIN, 12), -1, List.of(-1, 0)));
    }

    @Test
    void aNameOfFormatOneStaysAsItIs() {
        String text = "fanfold_" + ORIGIN + "_3";

        assertThat(PreparedName.parse(text)).hasValueSatisfying(name -> {
            assertThat(name.transaction()).isEqualTo(TransactionId.ofFormatOne(ORIGIN));
            assertThat(name).hasToString(text);
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mine",
                "fanfold_------------------------------------_0",
                "fanfold_a17f2eee-7d79-420f-bd71-a7c0ac436186_99999999999",
                "fanfold_a17f2eee-7d79-420f-bd71-a7c0ac436186_0_1"
            })
    void otherNamesAreLeftAlone(String name) {
        assertThat(PreparedName.parse(name)).isEmpty();
    }
}
