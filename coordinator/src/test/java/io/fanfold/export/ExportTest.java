package io.fanfold.export;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.csv.CsvMapper;
import com.fasterxml.jackson.dataformat.csv.CsvParser;
import io.fanfold.metadata.Ticks;
import io.fanfold.testing.Api;
import io.fanfold.testing.Cli;
import io.fanfold.testing.Samples;
import io.fanfold.testing.TestCluster;
import io.fanfold.testing.TestServers;
import io.fanfold.topology.Cluster;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.poi.openxml4j.util.ZipSecureFile;
import org.apache.poi.ss.usermodel.Cell;
import org.apache.poi.ss.usermodel.CellType;
import org.apache.poi.ss.usermodel.Sheet;
import org.apache.poi.xssf.usermodel.XSSFWorkbook;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ExportTest {
    private final TestCluster cluster = Samples.cluster(300, 0, 9000);
    private final Api api = cluster.api();

    @AfterAll
    void stop() {
        cluster.close();
    }

    static String submit(Api api, String request) {
        return "/v1/exports/"
                + api.post("/v1/exports", request.replace('\'', '"'))
                        .expect(202)
                        .json()
                        .get("id")
                        .asText();
    }

    static JsonNode awaitState(Api api, String job, String state) {
        await().pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(api.get(job).json().get("state").asText())
                        .as("%s", api.get(job).text())
                        .isEqualTo(state));
        return api.get(job).json();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            instant.desc       | instant DESC, "Id" DESC
            word,amount.desc   | word, amount DESC, "Id" DESC
            """)
    void aRawCsvHasExactlyOnePostgressValues(String order, String orderBy) throws IOException {
        byte[] file = export("{'table': 'Samples', 'query': 'size=gte.5&order=" + order + "', 'raw': true}");

        List<List<String>> rows = new CsvMapper()
                .readerForListOf(String.class)
                .withFeatures(CsvParser.Feature.WRAP_AS_ARRAY, CsvParser.Feature.EMPTY_UNQUOTED_STRING_AS_NULL)
                .<List<String>>readValues(file)
                .readAll();
        assertThat(rows.get(0)).startsWith("Id", "kind").contains("we\"ird ?");
        assertThat(rows.subList(1, rows.size()))
                .isEqualTo(oracle("SELECT * FROM \"Samples\" WHERE size >= 5 ORDER BY " + orderBy));
    }

    @Test
    void byDefaultACsvIsSafeToOpen() {
        byte[] file = export(
                "{'table': 'Samples', 'separator': ';',"
                        + " 'query': 'select=@text:plain,small,gone:level&plain=eq.%3D2%2B3&small=eq.-10&level=is.null&limit=1'}");

        assertThat(new String(file, UTF_8)).isEqualTo("\uFEFF\"'@text\";small;gone\r\n\"'=2+3\";-10;\r\n");
    }

    @Test
    void aWorkbookLosesNothingAndTypesWhatItCan() throws IOException {
        List<List<String>> expected = oracle("SELECT * FROM \"Samples\" ORDER BY \"Id\" LIMIT 400");
        Set<String> typed = new TreeSet<>();
        try (XSSFWorkbook book = new XSSFWorkbook(
                new ByteArrayInputStream(export("{'table': 'Samples', 'query': 'limit=400', 'format': 'xlsx'}")))) {
            Sheet sheet = book.getSheetAt(0);
            assertThat(sheet.getPaneInformation().isFreezePane()).isTrue();
            assertThat(sheet.getLastRowNum()).isEqualTo(400);
            for (int row = 0; row < expected.size(); row++) {
                for (Cell cell : sheet.getRow(row + 1)) {
                    String value = expected.get(row).get(cell.getColumnIndex());
                    assertSame(cell, value);
                    typed.add(cell.getCellType() + " " + value);
                }
            }
        }
        assertThat(typed)
                .contains(
                        "STRING =2+3",
                        "STRING NaN",
                        "STRING 1899-12-31",
                        "STRING 0.10000000000000002",
                        "STRING 24:00:00",
                        "STRING ",
                        "STRING 123456789012345678901234567890.123456789",
                        "NUMERIC 2024-02-29",
                        "NUMERIC 2024-01-01 10:00:00.000001",
                        "NUMERIC 10:00:00.05",
                        "NUMERIC -1.05",
                        "NUMERIC 2000000000001",
                        "NUMERIC 1e+20",
                        "BOOLEAN t",
                        "BLANK null");
    }

    @Test
    void textTooLongForACellGoesToTheOverflowSheet() throws IOException {
        String text = "_x0041_ <&> \uFFFF" + "😀".repeat(40_000);
        ZipSecureFile.setMinInflateRatio(0);
        api.insert("Kinds", "{'code': 'long', 'Label': '" + text + "'}");

        try (XSSFWorkbook book = new XSSFWorkbook(
                new ByteArrayInputStream(export("{'table': 'Kinds', 'query': 'code=eq.long', 'format': 'xlsx'}")))) {
            Sheet overflow = book.getSheet("Overflow");
            assertThat(book.getSheetAt(0).getRow(1).getCell(1).getStringCellValue())
                    .contains("Overflow", "Rows!B2");
            assertThat(overflow.getRow(3).getCell(0).getStringCellValue()).isEqualTo("Rows!B2");
            assertThat(IntStream.of(1, 2, 3)
                            .mapToObj(row -> overflow.getRow(row).getCell(2).getStringCellValue())
                            .collect(joining()))
                    .isEqualTo(text);
        }
    }

    @Test
    void anyCoordinatorServesAnyRangeUntilTheJobIsDiscardedOrExpires() throws IOException {
        String job = submit(api, "{'table': 'Samples', 'query': 'select=Id'}");
        String expiring = submit(api, "{'table': 'Kinds'}");
        assertThat(awaitState(api, job, "done").get("rows").asInt()).isEqualTo(9300);
        awaitState(api, expiring, "done");
        Api other = cluster.newCoordinator("--no-export-worker");

        Api.Reply part = other.get(job + "/file", "Range", "bytes=3-9").expect(206);
        assertThat(part.text()).isEqualTo("Id\r\n1\r\n");
        assertThat(part.header("Content-Range"))
                .isEqualTo("bytes 3-9/" + other.get(job + "/file").response().body().length);
        other.get(job + "/file", "Range", "bytes=99999999-").expect(416);
        assertThat(other.get("/v1/exports").json().findValuesAsText("id"))
                .startsWith(expiring.substring(12), job.substring(12));
        other.delete(job).expect(200);
        other.get(job + "/file").refused(409, "cancelled");

        try (Cluster opened = cluster.open()) {
            opened.store().write(transaction -> Ticks.advance(transaction, 0, Ticks.DAY + 1));
            opened.store().run(ExportQueue::expire);
            new ExportFolder(TestServers.folder().resolve("exports"), opened.id()).sweep(opened.store());
            assertThat(TestServers.folder()
                            .resolve("exports")
                            .resolve(opened.id().toString()))
                    .isEmptyDirectory();
        }
        other.get(expiring).expect(404);
    }

    @Test
    void mistakesAreRefusedAtSubmission() {
        Map.of(
                        "{'table': 'secrets'}",
                        "no table",
                        "{'table': 'Samples', 'query': 'size=eq.big'}",
                        "\"big\"",
                        "{'table': 'Samples', 'query': 'page=2'}",
                        "no page",
                        "{'table': 'Samples', 'format': 'pdf'}",
                        "csv or xlsx",
                        "{'table': 'Samples', 'separator': 'ab'}",
                        "separator")
                .forEach((request, cause) -> api.post("/v1/exports", request.replace('\'', '"'))
                        .refused(cause.equals("no table") ? 404 : 400, cause));
        api.get("/v1/exports/nonsense").refused(404, "no such export");
    }

    @Test
    void theCommandSavesTheFile() throws IOException {
        Path file = TestServers.newPath();

        String output = new Cli(
                        Map.of(),
                        List.of(
                                "export",
                                "Samples",
                                "--query=select=Id&limit=2",
                                "--raw",
                                "-o",
                                file.toString(),
                                "--server=http://127.0.0.1:" + api.port()))
                .exits(0);

        assertThat(output).contains("2 of 2", "Saved 2 rows");
        assertThat(Files.readString(file)).isEqualTo("Id\r\n1\r\n2\r\n");
    }

    private static void assertSame(Cell cell, String value) {
        String format = cell.getCellStyle().getDataFormatString();
        if (cell.getCellType() == CellType.NUMERIC && (format.contains("yy") || format.contains("hh"))) {
            LocalDateTime zero = LocalDate.of(1899, 12, 30).atStartOfDay();
            String time = value.replace("+00", "").replace(' ', 'T');
            LocalDateTime expected = LocalDateTime.parse(
                    !format.contains("yy") ? "1899-12-30T" + time : format.contains("hh") ? time : time + "T00:00");
            long microseconds = new BigDecimal(cell.getNumericCellValue())
                    .multiply(new BigDecimal(86_400_000_000L))
                    .add(new BigDecimal("0.5"))
                    .longValue();
            assertThat(zero.plusSeconds(microseconds / 1_000_000).plusNanos(microseconds % 1_000_000 * 1000))
                    .isEqualTo(expected);
        } else if (cell.getCellType() == CellType.NUMERIC) {
            assertThat(BigDecimal.valueOf(cell.getNumericCellValue())).isEqualByComparingTo(value);
        } else if (cell.getCellType() == CellType.BOOLEAN) {
            assertThat(cell.getBooleanCellValue() ? "t" : "f").isEqualTo(value);
        } else {
            assertThat(cell.getCellType() == CellType.BLANK ? null : cell.getStringCellValue())
                    .isEqualTo(value);
        }
    }

    private byte[] export(String request) {
        String job = submit(api, request);
        awaitState(api, job, "done");
        return api.get(job + "/file").expect(200).response().body();
    }

    private List<List<String>> oracle(String query) {
        return cluster.oracle().list(query, row -> {
            List<String> values = new ArrayList<>();
            for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
                values.add(row.getString(column));
            }
            return values;
        });
    }
}
