package io.fanfold.render;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fanfold.fanout.Row;
import io.fanfold.query.plan.Output;
import io.fanfold.schema.ColumnType;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/**
 * Streams rows into an XLSX file. A full sheet is followed by another with the same header. Text too long for a cell
 * goes, in parts, to the sheet {@code Overflow}.
 */
public final class Workbook {
    private static final int SHEET_ROWS = 1_048_576;
    /** Excel cannot read the ZIP64 entry that Java writes for a part of 4 GB. */
    private static final long SHEET_BYTES = 3L << 30;

    private static final int BUFFER_BYTES = 64 << 10;

    private static final String XML = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
    private static final String SCHEMAS = "http://schemas.openxmlformats.org/";
    private static final String MAIN = "xmlns=\"" + SCHEMAS + "spreadsheetml/2006/main\"";
    private static final String RELATIONSHIPS = SCHEMAS + "officeDocument/2006/relationships";
    private static final String TYPES = "application/vnd.openxmlformats-officedocument.spreadsheetml.";
    private static final String STYLES = """
            <numFmts count="3"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/><numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/>\
            <numFmt numFmtId="166" formatCode="hh:mm:ss"/></numFmts>\
            <fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>\
            <fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>\
            <borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="6"><xf/>\
            <xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/><xf numFmtId="166" applyNumberFormat="1"/>\
            <xf fontId="1" applyFont="1"/><xf numFmtId="1" applyNumberFormat="1"/></cellXfs>""";
    private static final byte[] ROW = "<row r=\"".getBytes(US_ASCII);
    private static final byte[] ROW_END = "</row>".getBytes(US_ASCII);

    private final ZipOutputStream zip;
    private final Bytes out;
    private final List<String> sheets = new ArrayList<>();

    private Workbook(ZipOutputStream zip) {
        this.zip = zip;
        out = Bytes.into(zip);
    }

    /** @param spool a file for the overflow, which is there only while this call runs */
    public static void write(List<Output> outputs, Iterator<Row> rows, OutputStream target, Path spool)
            throws IOException {
        OutputStream unclosed = new BufferedOutputStream(target, BUFFER_BYTES) {
            @Override
            public void close() throws IOException {
                flush();
            }
        };
        try (ZipOutputStream zip = new ZipOutputStream(unclosed)) {
            zip.setLevel(Deflater.BEST_SPEED);
            Workbook workbook = new Workbook(zip);
            workbook.writeOverflow(workbook.writeRows(outputs, rows, spool), spool);
            workbook.writeIndex();
        } finally {
            Files.deleteIfExists(spool);
        }
    }

    /** Returns how many cells overflowed. */
    private long writeRows(List<Output> outputs, Iterator<Row> rows, Path spool) throws IOException {
        ColumnType.Kind[] kinds = outputs.stream().map(Output::kind).toArray(ColumnType.Kind[]::new);
        Series series = new Series("Rows", outputs.stream().map(Output::name).toList());
        long overflowed = 0;
        try (DataOutputStream overflow = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(spool)))) {
            while (rows.hasNext()) {
                overflowed += writeRow(series, kinds, rows.next(), overflow);
            }
        }
        series.endSheet();
        return overflowed;
    }

    private int writeRow(Series series, ColumnType.Kind[] kinds, Row row, DataOutputStream overflow)
            throws IOException {
        int overflowed = 0;
        series.beginRow();
        for (int column = 0; column < kinds.length; column++) {
            if (!Cells.write(out, kinds[column], row.field(column))) {
                String cell = series.address(column);
                overflow.writeUTF(cell);
                spoolParts(requireNonNull(row.field(column)), overflow);
                overflowed++;
                text("[Too long for a cell: see the sheet Overflow, under " + cell + "]");
            }
        }
        out.add(ROW_END);
        return overflowed;
    }

    /** Writes each part that fills a cell with its length before it, and then a zero. */
    private static void spoolParts(byte[] text, DataOutputStream overflow) throws IOException {
        for (int from = 0, to; from < text.length; from = to) {
            to = Cells.endOfPart(text, from);
            overflow.writeInt(to - from);
            overflow.write(text, from, to - from);
        }
        overflow.writeInt(0);
    }

    private void writeOverflow(long cells, Path spool) throws IOException {
        if (cells == 0) {
            return;
        }
        Series series = new Series("Overflow", List.of("cell", "part", "text"));
        try (DataInputStream overflow = new DataInputStream(new BufferedInputStream(Files.newInputStream(spool)))) {
            for (long i = 0; i < cells; i++) {
                String cell = overflow.readUTF();
                for (int part = 1, length = overflow.readInt(); length > 0; part++, length = overflow.readInt()) {
                    series.beginRow();
                    text(cell);
                    Cells.write(
                            out, ColumnType.Kind.INTEGER, Integer.toString(part).getBytes(US_ASCII));
                    Cells.write(out, ColumnType.Kind.TEXT, overflow.readNBytes(length));
                    out.add(ROW_END);
                }
            }
        }
        series.endSheet();
    }

    private void writeIndex() throws IOException {
        StringBuilder types = new StringBuilder(override("workbook", "sheet.main") + override("styles", "styles"));
        StringBuilder list = new StringBuilder();
        StringBuilder links = new StringBuilder(relationship("styles", "styles", "styles.xml"));
        for (int number = 1; number <= sheets.size(); number++) {
            types.append(override("worksheets/sheet" + number, "worksheet"));
            list.append("<sheet name=\"" + sheets.get(number - 1) + "\" sheetId=\"" + number + "\" r:id=\"sheet"
                    + number + "\"/>");
            links.append(relationship("sheet" + number, "worksheet", "worksheets/sheet" + number + ".xml"));
        }
        String relationships = "<Relationships xmlns=\"" + SCHEMAS + "package/2006/relationships\">%s</Relationships>";
        part(
                "[Content_Types].xml",
                "<Types xmlns=\"" + SCHEMAS + "package/2006/content-types\"><Default Extension=\"rels\""
                        + " ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>" + types
                        + "</Types>");
        part("_rels/.rels", relationships.formatted(relationship("book", "officeDocument", "xl/workbook.xml")));
        part("xl/_rels/workbook.xml.rels", relationships.formatted(links));
        part(
                "xl/workbook.xml",
                "<workbook " + MAIN + " xmlns:r=\"" + RELATIONSHIPS
                        + "\"><bookViews><workbookView/></bookViews><sheets>" + list + "</sheets></workbook>");
        part("xl/styles.xml", "<styleSheet " + MAIN + ">" + STYLES + "</styleSheet>");
    }

    private void text(String value) {
        Cells.write(out, ColumnType.Kind.TEXT, value.getBytes(UTF_8));
    }

    private void part(String name, String content) throws IOException {
        zip.putNextEntry(new ZipEntry(name));
        out.add(XML + content).flush();
    }

    private static String override(String part, String type) {
        return "<Override PartName=\"/xl/" + part + ".xml\" ContentType=\"" + TYPES + type + "+xml\"/>";
    }

    private static String relationship(String id, String type, String target) {
        return "<Relationship Id=\"" + id + "\" Type=\"" + RELATIONSHIPS + "/" + type + "\" Target=\"" + target
                + "\"/>";
    }

    /** The sheets of one table: Rows, Rows 2, and so on. */
    private final class Series {
        private final String name;
        private final List<String> header;
        private int count;
        private int row;
        private long startBytes;

        Series(String name, List<String> header) throws IOException {
            this.name = name;
            this.header = header;
            beginSheet();
        }

        void beginRow() throws IOException {
            if (row == SHEET_ROWS || out.flushed() - startBytes > SHEET_BYTES) {
                endSheet();
                beginSheet();
            }
            out.add(ROW).addNumber(++row).add('"').add('>');
        }

        String address(int column) {
            StringBuilder letters = new StringBuilder();
            for (int rest = column + 1; rest > 0; rest = (rest - 1) / 26) {
                letters.insert(0, (char) ('A' + (rest - 1) % 26));
            }
            return sheets.get(sheets.size() - 1) + "!" + letters + row;
        }

        void endSheet() {
            out.add("</sheetData></worksheet>").flush();
        }

        private void beginSheet() throws IOException {
            sheets.add(++count == 1 ? name : name + " " + count);
            row = 0;
            startBytes = out.flushed();
            part(
                    "xl/worksheets/sheet" + sheets.size() + ".xml",
                    "<worksheet " + MAIN + "><sheetViews><sheetView workbookViewId=\"0\">"
                            + "<pane ySplit=\"1\" topLeftCell=\"A2\" activePane=\"bottomLeft\" state=\"frozen\"/></sheetView></sheetViews>"
                            + "<cols><col min=\"1\" max=\"" + Math.max(header.size(), 1)
                            + "\" width=\"20\" customWidth=\"1\"/></cols><sheetData>");
            beginRow();
            header.forEach(heading -> Cells.heading(out, heading));
            out.add(ROW_END);
        }
    }
}
