package io.fanfold.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fanfold.error.FanfoldException;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DatabaseUrlTest {
    @Test
    void oddNamesSurvivePrinting() {
        DatabaseUrl url = DatabaseUrl.parse("postgres://a%40b@db_1/my%20db+x?sslmode=require");

        assertThat(url)
                .isEqualTo(
                        new DatabaseUrl("a@b", "db_1", 5432, "my db+x", new TreeMap<>(Map.of("sslmode", "require"))));
        assertThat(DatabaseUrl.parse(url.toString())).isEqualTo(url);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "postgresql://a:hunter2@h/d",
                "postgresql://a@h/d?password=hunter2",
                "jdbc:postgresql://h/d?password=hunter2",
                "postgresql://a@h/d?socketFactory=hunter2",
                "postgresql://a:hunter2@h:99999/d"
            })
    void aRefusalNeverShowsThePassword(String text) {
        assertThatThrownBy(() -> DatabaseUrl.parse(text))
                .isInstanceOfSatisfying(
                        FanfoldException.class, e -> assertThat(e.describe()).doesNotContain("hunter2"));
    }
}
