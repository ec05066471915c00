package io.fanfold.http;

import io.fanfold.error.ErrorCode;
import io.fanfold.export.ExportRequest;
import io.fanfold.export.Exports;
import io.fanfold.export.Job;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.eclipse.jetty.http.ByteRange;
import org.jspecify.annotations.Nullable;

public record ExportApi(Exports exports) {
    private static final String ALL = "/v1/exports";
    private static final String ONE = ALL + "/{id}";

    record Submission(
            @Nullable String table,
            @Nullable String query,
            @Nullable String format,
            @Nullable String separator,
            boolean raw) {}

    record JobView(
            UUID id,
            String state,
            long rows,
            long estimatedRows,
            @Nullable String error,
            String table,
            String query,
            String format) {
        static JobView of(Job job) {
            ExportRequest request = job.request();
            return new JobView(
                    job.id(),
                    job.state().name().toLowerCase(Locale.ROOT),
                    job.rows(),
                    job.estimatedRows(),
                    job.error(),
                    request.table(),
                    request.query(),
                    request.format().extension());
        }
    }

    public void addTo(Router router) {
        router.add(HandlerType.POST, ALL, Tokens.Access.READ, this::submit);
        router.add(
                HandlerType.GET,
                ALL,
                Tokens.Access.READ,
                exchange -> exchange.sendJson(
                        200,
                        exports.newest(exchange.allowance()).stream()
                                .map(JobView::of)
                                .toList()));
        router.add(
                HandlerType.GET,
                ONE,
                Tokens.Access.READ,
                exchange -> exchange.sendJson(200, JobView.of(exports.get(id(exchange)))));
        router.add(
                HandlerType.DELETE,
                ONE,
                Tokens.Access.WRITE,
                exchange -> exchange.sendJson(200, JobView.of(exports.cancel(id(exchange)))));
        router.add(HandlerType.GET, ONE + "/file", Tokens.Access.READ, this::download);
    }

    private void submit(Exchange exchange) throws IOException {
        Submission body = exchange.body(Submission.class);
        String format = Objects.requireNonNullElse(body.format(), "csv").toUpperCase(Locale.ROOT);
        String separator = Objects.requireNonNullElse(body.separator(), ",");
        if (body.table() == null || !Set.of("CSV", "XLSX").contains(format)) {
            throw ErrorCode.BAD_BODY.error(
                    body.table() == null ? "An export needs a table" : "format must be csv or xlsx");
        }
        Job job = exports.submit(
                new ExportRequest(
                        body.table(),
                        Objects.requireNonNullElse(body.query(), ""),
                        ExportRequest.Format.valueOf(format),
                        separator.length() == 1 ? separator.charAt(0) : 0,
                        body.raw()),
                exchange.allowance());
        exchange.context().header("Location", ALL + "/" + job.id());
        exchange.sendJson(202, JobView.of(job));
    }

    private void download(Exchange exchange) throws IOException {
        Job job = exports.get(id(exchange));
        Context context = exchange.context();
        try (FileChannel file = exports.open(job)) {
            String tag = "\"" + job.claim() + "\"";
            String range = Set.of("", tag).contains(exchange.header("If-Range")) ? exchange.header("Range") : "";
            // Several ranges, or a header that is not understood, get the whole file.
            boolean partial = range.matches("bytes=(\\d{1,18}-\\d{0,18}|-\\d{1,18})");
            List<ByteRange> ranges =
                    partial ? ByteRange.parse(List.of(range), file.size()) : List.of(new ByteRange(0, file.size() - 1));
            if (ranges.isEmpty()) {
                context.header("Content-Range", "bytes */" + file.size());
                throw ErrorCode.BAD_RANGE.error("The file has only " + file.size() + " bytes");
            }
            ByteRange part = ranges.get(0);
            if (partial) {
                context.status(206).header("Content-Range", part.toHeaderValue(file.size()));
            }
            ExportRequest.Format format = job.request().format();
            context.contentType(format.contentType())
                    .header("ETag", tag)
                    .header("Accept-Ranges", "bytes")
                    .header(
                            "Content-Disposition",
                            "attachment; filename=\"" + job.request().table().replaceAll("[^\\w.-]", "_") + "."
                                    + format.extension() + "\"");
            context.res().setContentLengthLong(part.getLength());
            WritableByteChannel out = Channels.newChannel(exchange.uncompressedOutput());
            for (long sent = 0, step = 1;
                    sent < part.getLength() && step > 0 && context.method().equals(HandlerType.GET);
                    sent += step) {
                step = file.transferTo(part.first() + sent, part.getLength() - sent, out);
            }
        }
    }

    private static String id(Exchange exchange) {
        return exchange.context().pathParam("id");
    }
}
