package io.fanfold.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SchemaFolderTest {
    @TempDir
    private Path folder;

    @Test
    void filesAsPeopleSaveThemReadAsCleanOnes() throws IOException {
        Files.writeString(
                folder.resolve("fanfold.yaml"),
                "\uFEFF\r\nSharded: Orders\r\n\r\nreference:\r\n  - public.countries\r\n  - no\r\nunmanaged:\r\n");
        Files.writeString(folder.resolve("v1__Shop.SQL"), "\uFEFFSELECT 1;\r\n");
        Files.writeString(folder.resolve("._V1__Shop.sql"), "a resource fork");

        SchemaFolder read = SchemaFolder.read(folder);

        assertThat(read.scripts()).isEqualTo(Map.of("V1__Shop.sql", "SELECT 1;\n"));
        assertThat(read.layout().spelledAs(List.of("orders", "countries", "no")))
                .isEqualTo(new Layout(
                        Set.of("orders"), Set.of("countries", "no"), Set.of(), Map.of(), Set.of(), Set.of()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            shraded: [a]              | V1__a.sql | "shraded"
            sharded: [a               | V1__a.sql | not valid YAML at line 1
            sharded: [[a]]            | V1__a.sql | not a name
            {sharded: a, sharded: b}  | V1__a.sql | not valid YAML
            parent: [a]               | V1__a.sql | as pairs
            just words                | V1__a.sql | must list the tables
            sharded: [a]              | V1_a.sql  | V1_a.sql is not named as a migration
            sharded: [a]              | notes.txt | no SQL file
            """)
    void refusesWithTheCause(String layout, String file, String cause) throws IOException {
        Files.writeString(folder.resolve("fanfold.yaml"), layout);
        Files.writeString(folder.resolve(file), "SELECT 1");

        assertThatThrownBy(() -> SchemaFolder.read(folder)).hasMessageContaining(cause);
    }
}
