package io.fanfold.write;

import io.fanfold.fanout.Allowance;
import io.fanfold.schema.Relation;
import io.fanfold.schema.Table;

/** The text of a write as it came, which is read anew for each version of the schema that the write is tried with. */
public final class Body {
    /** Smaller amounts are not worth a charge each. */
    private static final int CHARGE_STEP_BYTES = 16 << 10;

    private final String text;
    private final boolean csv;
    private final Allowance allowance;
    private long chargedBytes;

    /** @param allowance has paid for the text and its copy, and pays for what the text expands to beyond that */
    public Body(String text, boolean csv, Allowance allowance) {
        this.text = text;
        this.csv = csv;
        this.allowance = allowance;
    }

    /** What tells this body from others that come with the same idempotency key. */
    public String fingerprint(Relation relation) {
        return csv ? new CsvBody(text, relation).asObjects(this::hold).orElse(text) : text;
    }

    BodyRows read(Table table, WriteRequest request) {
        RowCollector rows = new RowCollector(table, request, this::hold);
        return csv ? new CsvBody(text, table.relation()).read(rows) : JsonBody.read(text, rows);
    }

    /** One reading is garbage by the time of the next, so only the largest is paid for. */
    private void hold(long bytes) {
        if (bytes >= chargedBytes + CHARGE_STEP_BYTES) {
            allowance.charge(bytes - chargedBytes);
            chargedBytes = bytes;
        }
    }
}
