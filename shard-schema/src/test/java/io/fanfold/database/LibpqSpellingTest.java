package io.fanfold.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LibpqSpellingTest {
    @TempDir
    private Path home;

    @ParameterizedTest
    @CsvSource(delimiter = ' ', textBlock = """
            postgres://a@h postgresql://a@h:5432/a
            postgres://a@h:/d? postgresql://a@h:5432/d
            postgres:///d?host=h&port=1&user=a%40b postgresql://a%40b@h:1/d
            postgres://a@h/d?dbname=e&host=::1 postgresql://a@[::1]:5432/e
            postgres://a@h?ssl=true& postgresql://a@h:5432/a?sslmode=require
            postgres://a@h/d?requiressl=1 postgresql://a@h:5432/d?sslmode=require
            postgres://a@h/d?sslmode=disable&ssl%6Dode=allow postgresql://a@h:5432/d?sslmode=allow
            """)
    void everySpellingHasOneNormalForm(String text, String normal) {
        assertThat(DatabaseUrl.parse(text)).hasToString(normal).isEqualTo(DatabaseUrl.parse(normal));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "postgres://h/d",
                "postgres://a@/d",
                "postgres://a@h/d?port=x",
                "postgres://a@h/d?host=h%2Fd%3FsocketFactory%3Dx",
                "postgres://a@h,i/d"
            })
    void anAddressWithoutUserHostOrPortIsRefused(String text) {
        assertThatThrownBy(() -> DatabaseUrl.parse(text)).hasMessageContaining("must look like");
    }

    @Test
    void theSystemsRootsGoOnlyWithAFullCheck() {
        assertThat(forDriver("sslrootcert=system"))
                .containsEntry("sslmode", "verify-full")
                .doesNotContainKey("sslrootcert");
        assertThatThrownBy(() -> forDriver("sslrootcert=system&sslmode=require"))
                .hasMessageContaining("sslmode=require");
        assertThatThrownBy(() -> forDriver("sslrootcert=system&sslcert=c")).hasMessageContaining("client certificate");
    }

    @Test
    void theDefaultFilesCountOnceTheyExist() throws IOException {
        assertThat(forDriver("sslmode=require&sslrootcert=")).isEqualTo(Map.of("sslmode", "require"));

        Path folder = Files.createDirectory(home.resolve(".postgresql"));
        Files.createFile(folder.resolve("root.crt"));
        Path key = Files.createFile(folder.resolve("postgresql.key"));

        assertThat(forDriver("sslmode=require&sslrootcert="))
                .isEqualTo(Map.of("sslmode", "verify-ca", "sslkey", key.toString()));
    }

    private Map<String, String> forDriver(String query) {
        return TlsOptions.forDriver(
                DatabaseUrl.parse("postgres://a@h/d?" + query).options(), Map.of(), home);
    }
}
