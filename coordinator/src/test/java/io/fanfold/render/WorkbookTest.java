package io.fanfold.render;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fanfold.fanout.Row;
import io.fanfold.fanout.Sql;
import io.fanfold.query.plan.Expression;
import io.fanfold.query.plan.Output;
import io.fanfold.schema.ColumnType;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.poi.openxml4j.opc.OPCPackage;
import org.apache.poi.xssf.eventusermodel.XSSFReader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WorkbookTest {
    @Test
    void aFullSheetIsFollowedByAnotherWithTheHeaderAgain(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("rows.xlsx");
        try (OutputStream out = Files.newOutputStream(file)) {
            Workbook.write(
                    List.of(new Output("n", new Expression(new Sql(), ColumnType.BIGINT, false, false))),
                    IntStream.rangeClosed(1, 1_048_576)
                            .mapToObj(n ->
                                    new Row(0, new byte[][] {Integer.toString(n).getBytes(US_ASCII)}))
                            .iterator(),
                    out,
                    folder.resolve("spool"));
        }

        List<String> sheets = new ArrayList<>();
        try (OPCPackage book = OPCPackage.open(file.toFile())) {
            for (Iterator<InputStream> parts = new XSSFReader(book).getSheetsData(); parts.hasNext(); ) {
                sheets.add(new String(parts.next().readAllBytes(), UTF_8));
            }
        }
        assertThat(sheets).hasSize(2).allMatch(sheet -> sheet.contains(">n</t>"));
        assertThat(sheets.get(0).substring(sheets.get(0).lastIndexOf("<row ")))
                .contains("r=\"1048576\"", "<v>1048575</v>");
        assertThat(sheets.get(1).substring(sheets.get(1).lastIndexOf("<row "))).contains("r=\"2\"", "<v>1048576</v>");
    }
}
