package io.fanfold.cli;

import com.fasterxml.jackson.databind.JsonNode;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "export",
        description = "Submits an export, shows its progress, and saves the file.",
        footer = "%nExample:%n  fanfold export my_table --query 'size=gt.5&order=id.desc' --output large.xlsx")
final class ExportCommand implements Runnable {
    /** A coordinator or the store may be restarting, and the job goes on meanwhile. */
    private static final int MOST_FAILED_POLLS = 100;

    @Parameters(paramLabel = "TABLE")
    private String table;

    @Option(names = "--query", defaultValue = "", description = "A feed's query string: filters, select and order.")
    private String query;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "Default: the table's name.")
    private @Nullable Path file;

    @Option(names = "--format", description = "csv or xlsx. Default: by the file's name, or else csv.")
    private @Nullable String format;

    @Option(names = "--separator", defaultValue = ",", description = "For CSV: a comma, a semicolon, a tab or |.")
    private String separator;

    @Option(names = "--raw", description = "For CSV: exact values for machines, with no guard against formulas.")
    private boolean raw;

    @Mixin
    private Remote remote;

    @Mixin
    private OutputOption output;

    @Override
    public void run() {
        String kind = Objects.requireNonNullElse(
                format, String.valueOf(file).toLowerCase(Locale.ROOT).endsWith(".xlsx") ? "xlsx" : "csv");
        Path target = file == null ? Path.of(table.replace('/', '_') + "." + kind.toLowerCase(Locale.ROOT)) : file;
        JsonNode job = remote.send(
                "POST",
                "/v1/exports",
                Map.of(
                        "table",
                        table,
                        "query",
                        query,
                        "format",
                        kind,
                        "separator",
                        separator.replace("\\t", "\t"),
                        "raw",
                        raw));
        String path = "/v1/exports/" + job.get("id").asText();
        ProgressBar progress = new ProgressBar("Exporting " + table);
        for (int failures = 0;
                Set.of("queued", "running").contains(job.get("state").asText()); ) {
            progress.show(job.get("rows").asLong(), job.get("estimated_rows").asLong());
            LockSupport.parkNanos(100_000_000);
            try {
                job = remote.get(path);
                failures = 0;
            } catch (FanfoldException e) {
                if (e.kind() != ErrorCode.UNREACHABLE || ++failures == MOST_FAILED_POLLS) {
                    throw e;
                }
            }
        }
        if (job.get("state").asText().equals("done")) {
            progress.show(job.get("rows").asLong(), job.get("rows").asLong());
        }
        progress.finish();
        remote.download(path + "/file", target);
        output.print(
                job,
                String.format(
                        Locale.ROOT, "Saved %,d rows in %s", job.get("rows").asLong(), target));
    }
}
