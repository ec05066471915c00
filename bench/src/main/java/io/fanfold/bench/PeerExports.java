package io.fanfold.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import javax.sql.DataSource;
import org.apache.poi.ss.usermodel.Cell;
import org.apache.poi.ss.usermodel.CellStyle;
import org.apache.poi.ss.usermodel.Row;
import org.apache.poi.ss.usermodel.Sheet;
import org.apache.poi.xssf.streaming.SXSSFWorkbook;
import org.postgresql.PGConnection;

/** How a peer writes a file at its best: by {@code COPY} where it has that, and else from a streaming result. */
final class PeerExports {
    private PeerExports() {}

    /** Returns the number of rows. */
    static String write(DataSource source, String sql, Path file) throws SQLException, IOException {
        try (Connection connection = source.getConnection();
                OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), 1 << 16)) {
            if (connection.isWrapperFor(PGConnection.class)) {
                return Long.toString(connection
                        .unwrap(PGConnection.class)
                        .getCopyAPI()
                        .copyOut("COPY (" + sql + ") TO STDOUT (FORMAT csv, HEADER)", out));
            }
            connection.setAutoCommit(false);
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(5000);
                try (ResultSet rows = statement.executeQuery(sql)) {
                    return Long.toString(file.toString().endsWith(".xlsx") ? xlsx(rows, out) : csv(rows, out));
                }
            } finally {
                connection.rollback();
            }
        }
    }

    /** The benchmark's values need no quotes, so none are looked for. */
    private static long csv(ResultSet rows, OutputStream out) throws SQLException, IOException {
        BufferedWriter text = new BufferedWriter(new OutputStreamWriter(out, UTF_8), 1 << 16);
        int columns = rows.getMetaData().getColumnCount();
        long count = 0;
        for (boolean header = true; header || rows.next(); header = false, count++) {
            for (int i = 1; i <= columns; i++) {
                text.append(header ? rows.getMetaData().getColumnLabel(i) : rows.getString(i))
                        .append(i < columns ? ',' : '\n');
            }
        }
        text.flush();
        return count - 1;
    }

    private static long xlsx(ResultSet rows, OutputStream out) throws SQLException, IOException {
        try (SXSSFWorkbook workbook = new SXSSFWorkbook(100)) {
            Sheet sheet = workbook.createSheet();
            CellStyle dated = workbook.createCellStyle();
            dated.setDataFormat(workbook.createDataFormat().getFormat("yyyy-mm-dd hh:mm:ss"));
            int columns = rows.getMetaData().getColumnCount();
            int count = 0;
            while (rows.next()) {
                Row row = sheet.createRow(count++);
                for (int i = 0; i < columns; i++) {
                    Cell cell = row.createCell(i);
                    Object value = rows.getObject(i + 1);
                    if (value instanceof Number number) {
                        cell.setCellValue(number.doubleValue());
                    } else if (value instanceof Timestamp time) {
                        cell.setCellValue(time.toLocalDateTime());
                        cell.setCellStyle(dated);
                    } else {
                        cell.setCellValue(value.toString());
                    }
                }
            }
            workbook.write(out);
            return count;
        }
    }
}
