package io.fanfold.write;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.dataformat.csv.CsvMapper;
import com.fasterxml.jackson.dataformat.csv.CsvParser;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Relation;
import java.io.IOException;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Turns a CSV body into the JSON that says the same. An unquoted field that is empty or {@code NULL} is null. */
public final class CsvBody {
    private static final CsvMapper CSV = CsvMapper.builder()
            .enable(
                    CsvParser.Feature.WRAP_AS_ARRAY,
                    CsvParser.Feature.EMPTY_UNQUOTED_STRING_AS_NULL,
                    CsvParser.Feature.ONLY_UNQUOTED_NULL_VALUES_AS_NULL)
            .build();

    private CsvBody() {}

    public static String toJson(String csv, Relation relation) {
        StringWriter json = new StringWriter();
        try (MappingIterator<String[]> lines = CSV.readerFor(String[].class)
                        .with(CsvSchema.emptySchema().withNullValue("NULL"))
                        .readValues(csv);
                JsonGenerator out = Json.MAPPER.createGenerator(json)) {
            List<Column> header = List.of();
            out.writeStartArray();
            while (lines.hasNextValue()) {
                String[] fields = lines.nextValue();
                // In a file of one column, spaces are a value.
                boolean spacesAreBlank = header.size() != 1;
                if (Arrays.stream(fields).allMatch(field -> field == null || (spacesAreBlank && field.isBlank()))) {
                    continue;
                }
                if (header.isEmpty()) {
                    header = header(fields, relation);
                } else if (fields.length != header.size()) {
                    throw ErrorCode.BAD_BODY.error(
                            "Line " + lines.getParser().currentTokenLocation().getLineNr() + " of the CSV has "
                                    + fields.length + " fields, and its header " + header.size());
                } else {
                    writeRow(out, header, fields);
                }
            }
            if (header.isEmpty()) {
                throw ErrorCode.BAD_BODY.error("The CSV is empty: it has not even a header");
            }
            out.writeEndArray();
        } catch (IOException e) {
            throw ErrorCode.BAD_BODY
                    .error("The body is not valid CSV")
                    .withDetails(
                            e instanceof JsonProcessingException known ? known.getOriginalMessage() : e.getMessage());
        }
        return json.toString();
    }

    private static List<Column> header(String[] names, Relation relation) {
        List<Column> columns = new ArrayList<>();
        for (String name : names) {
            String wanted = name == null ? "" : name.strip();
            List<Column> alike = relation.columns().stream()
                    .filter(column -> column.name().equalsIgnoreCase(wanted))
                    .toList();
            Column column = alike.size() == 1
                    ? alike.get(0)
                    : relation.findColumn(wanted)
                            .orElseThrow(
                                    () -> ErrorCode.UNKNOWN_BODY_COLUMN
                                            .error("Table \"" + relation.name() + "\" has no column \"" + wanted + "\"")
                                            .withHint(
                                                    "The first line of the CSV must name the columns, with commas between them."));
            if (columns.contains(column)) {
                throw ErrorCode.BAD_BODY.error("The CSV's header names \"" + column.name() + "\" twice");
            }
            columns.add(column);
        }
        return columns;
    }

    private static void writeRow(JsonGenerator out, List<Column> header, String[] fields) throws IOException {
        out.writeStartObject();
        for (int i = 0; i < fields.length; i++) {
            ColumnType.Kind kind = header.get(i).type().kind();
            out.writeFieldName(header.get(i).name());
            if (fields[i] != null && (kind == ColumnType.Kind.JSON || kind == ColumnType.Kind.JSONB)) {
                // Checked, so that a field cannot close its object and add members.
                Json.MAPPER
                        .reader(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                        .readValue(fields[i], Object.class);
                out.writeRawValue(fields[i]);
            } else {
                out.writeString(fields[i]);
            }
        }
        out.writeEndObject();
    }
}
