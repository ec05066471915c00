package io.fanfold.query.plan;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AmbiguousDatesTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            03.04.2024                       | 03.04.2024
            3. 4. 2024                       | 3. 4. 2024
            12/1/24                          | 12/1/24
            03 04 2024                       | 03 04 2024
            Wed 03-04-2024T10:00             | 03-04-2024
            10:00 03/04/2024                 | 03/04/2024
            {05/05/2024,05/06/2024}          | 05/06/2024
            {2024-01-01, 03/04/2024}         | 03/04/2024
            [01/13/2024, 03/04/2024)         | 03/04/2024
            """)
    void findsADateThatCanBeReadBothWays(String value, String date) {
        assertThat(AmbiguousDates.find(value)).contains(date);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "2024-03-04",
                "2024-03-04 05:06:07.08-09",
                "2024-03-04 0506",
                "2024/3/4 5:06",
                "2024. 03. 04. 10:00",
                "2024 03 04 1000",
                "0003-04-05 BC",
                "{2024-01-02,2024-03-04}",
                "[\"2024-01-02 03:04:05+06\",\"2024-03-04 00:00:00+01\")",
                "20240304",
                "4 Mar 24 5:06",
                "03/13/2024",
                "05/5/2024",
                "infinity"
            })
    void passesADateThatCannot(String value) {
        assertThat(AmbiguousDates.find(value)).isEmpty();
    }
}
