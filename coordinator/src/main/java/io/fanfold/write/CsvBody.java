package io.fanfold.write;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.csv.CsvFactory;
import com.fasterxml.jackson.dataformat.csv.CsvParser;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.schema.Column;
import io.fanfold.schema.ColumnType;
import io.fanfold.schema.Relation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** One reading of a CSV body. An unquoted field that is empty or {@code NULL} is null. */
final class CsvBody {
    private static final int LONGEST_OBJECTS = 4 << 20;
    private static final CsvSchema SCHEMA = CsvSchema.emptySchema().withNullValue("NULL");
    private static final CsvFactory CSV = CsvFactory.builder()
            .enable(
                    CsvParser.Feature.EMPTY_UNQUOTED_STRING_AS_NULL,
                    CsvParser.Feature.ONLY_UNQUOTED_NULL_VALUES_AS_NULL)
            .build();

    private final String csv;
    private final Relation relation;
    private final CsvParser parser;
    private final List<Column> header = new ArrayList<>();
    /** The text columns whose names in the header have spaces around them. */
    private final BitSet padded = new BitSet();

    private final List<@Nullable String> fields = new ArrayList<>();
    private int line;

    CsvBody(String csv, Relation relation) {
        this.csv = csv;
        this.relation = relation;
        try {
            parser = CSV.createParser(csv);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        parser.setSchema(SCHEMA);
    }

    /** Each row becomes an array of strings: objects would repeat the header for each. */
    BodyRows read(RowCollector rows) {
        JsonText text = new JsonText(length -> rows.expandedBy(length - csv.length()));
        try (parser;
                JsonGenerator out = Json.MAPPER.createGenerator(text).setRootValueSeparator(null)) {
            while (nextRow()) {
                rows.startRow(line);
                int start = text.length();
                out.writeStartArray();
                for (int i = 0; i < fields.size(); i++) {
                    collect(i, rows);
                    out.writeString(fields.get(i));
                }
                out.writeEndArray();
                out.flush();
                rows.endRow(start, text.length());
            }
        } catch (IOException e) {
            throw malformed(e);
        }
        return rows.finish(
                text, new BodyRows.Lines(header.stream().map(Column::name).toList()));
    }

    /** The JSON body with the same rows, unless that is long. Stored idempotency keys hold digests of this very text. */
    Optional<String> asObjects(LongConsumer memory) {
        JsonText json = new JsonText(length -> memory.accept(2L * length));
        try (parser;
                JsonGenerator out = Json.MAPPER.createGenerator(json)) {
            if (csv.length() > LONGEST_OBJECTS) {
                return Optional.empty();
            }
            out.writeStartArray();
            while (nextRow()) {
                if (json.length() > LONGEST_OBJECTS) {
                    return Optional.empty();
                }
                out.writeStartObject();
                for (int i = 0; i < fields.size(); i++) {
                    out.writeFieldName(header.get(i).name());
                    if (fields.get(i) != null && header.get(i).type().isJson()) {
                        out.writeRawValue(fields.get(i));
                    } else {
                        out.writeString(fields.get(i));
                    }
                }
                out.writeEndObject();
            }
            out.writeEndArray();
        } catch (IOException e) {
            throw malformed(e);
        }
        return Optional.of(json.toString());
    }

    private void collect(int position, RowCollector rows) {
        String name = header.get(position).name();
        String field = fields.get(position);
        if (field != null && field.indexOf(0) >= 0) {
            throw ErrorCode.BAD_BODY.error(rows.cellName(name) + " has a NUL character, which PostgreSQL cannot hold");
        } else if (field != null && padded.get(position) && !field.equals(field.strip())) {
            throw ErrorCode.BAD_BODY
                    .error(rows.cellName(name)
                            + " has spaces around it, as its name in the header has, so they may be layout or text")
                    .withHint("Remove the spaces around the commas. To store them, remove only those in the header.");
        }
        Column wanted = rows.key(name);
        if (wanted != null) {
            rows.value(wanted, field);
        }
    }

    private boolean nextRow() throws IOException {
        for (int start = offset(); parser.nextToken() == JsonToken.START_ARRAY; start = offset()) {
            line = parser.currentLocation().getLineNr();
            int count = 0;
            boolean blank = true;
            fields.clear();
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                String field = parser.currentToken() == JsonToken.VALUE_NULL ? null : parser.getText();
                blank &= field == null || field.isBlank();
                // One more than the table has columns is enough to show the fault.
                if (count++ <= relation.columns().size()) {
                    fields.add(field);
                }
            }
            if (blank && !csv.substring(start, offset()).contains("NULL") && !(count == header.size() && canBeRow())) {
                continue;
            }
            if (header.isEmpty()) {
                fields.forEach(name -> addToHeader(Objects.requireNonNullElse(name, "")));
            } else if (count == header.size()) {
                return true;
            } else {
                throw ErrorCode.BAD_BODY.error(
                        "Line " + line + " of the CSV has " + count + " fields, and its header " + header.size());
            }
        }
        if (header.isEmpty()) {
            throw ErrorCode.BAD_BODY.error("The CSV is empty: it has not even a header");
        }
        return false;
    }

    /** A line of empty fields is how a row of nulls is written, and is mere spacing where no such row can be stored. */
    private boolean canBeRow() {
        return fields.stream().anyMatch(Objects::nonNull) || header.stream().allMatch(Column::nullable);
    }

    private int offset() {
        return (int) Math.min(Math.max(parser.currentLocation().getCharOffset() + 1, 0), csv.length());
    }

    private void addToHeader(String name) {
        Column column = relation.findColumn(name)
                .or(() -> relation.findColumn(name.strip()))
                .or(() -> {
                    List<Column> alike = relation.columns().stream()
                            .filter(candidate -> candidate.name().equalsIgnoreCase(name.strip()))
                            .toList();
                    return alike.size() == 1 ? Optional.of(alike.get(0)) : Optional.empty();
                })
                .orElseThrow(() -> RowCollector.unknownColumn("Line " + line + ": ", relation.name(), name.strip())
                        .withHint("The first line of the CSV must name the columns, with commas between them."));
        if (header.contains(column)) {
            throw ErrorCode.BAD_BODY.error("The CSV's header names \"" + column.name() + "\" twice");
        }
        ColumnType.Kind kind = column.type().kind();
        padded.set(
                header.size(),
                (kind == ColumnType.Kind.TEXT || kind == ColumnType.Kind.PADDED_TEXT)
                        && !name.equals(column.name())
                        && !name.equals(name.strip()));
        header.add(column);
    }

    private FanfoldException malformed(IOException failure) {
        return ErrorCode.BAD_BODY
                .error("The body is not valid CSV, in the row that starts on line " + line)
                .withDetails(
                        failure instanceof JsonProcessingException known
                                ? known.getOriginalMessage()
                                : failure.getMessage());
    }
}
