package io.fanfold.export;

import io.fanfold.background.Repeater;
import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.fanout.Allowances;
import io.fanfold.fanout.Lane;
import io.fanfold.fanout.Node;
import io.fanfold.fanout.Row;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Ticks;
import io.fanfold.query.Count;
import io.fanfold.query.Routes;
import io.fanfold.query.RowStream;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.query.syntax.Query;
import io.fanfold.render.Bytes;
import io.fanfold.render.CsvFormat;
import io.fanfold.render.Workbook;
import io.fanfold.topology.Topology;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One worker's try at one job. */
final class ExportRun {
    private static final Logger LOG = LoggerFactory.getLogger(ExportRun.class);
    private static final Duration HEARTBEAT = Duration.ofMillis(500);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

    private final MetadataStore store;
    private final ExportFolder folder;
    private final Job job;
    private final Allowance allowance;
    private final AtomicLong rows = new AtomicLong();
    private volatile boolean givenUp;

    ExportRun(MetadataStore store, ExportFolder folder, Job job, Allowances allowances) {
        this.store = store;
        this.folder = folder;
        this.job = job;
        allowance = allowances.open();
    }

    void run(Topology topology) {
        String failure = null;
        allowance.lift();
        Repeater heartbeat = Repeater.startAfterPause("export " + job.id(), HEARTBEAT, this::renew);
        try (allowance) {
            topology.attempt(allowance, view -> {
                ReadPlan plan = job.request().plan(view);
                return Routes.read(view, plan.source(), nodes -> writeInTurn(plan, nodes));
            });
        } catch (FanfoldException e) {
            failure = e.describe().substring(0, Math.min(e.describe().length(), 2000));
        } catch (UncheckedIOException e) {
            failure = "Cannot write to the export folder: " + e.getCause();
        } catch (RuntimeException e) {
            LOG.error("Export {} failed", job.id(), e);
            failure = "Fanfold has a fault; the worker's log has the details";
        } finally {
            heartbeat.stop();
        }
        if (failure != null) {
            ExportFolder.delete(folder.file(job));
        }
        end(failure);
    }

    /** Stops, and leaves the job to another worker. */
    void giveUp() {
        givenUp = true;
        allowance.revoke(ErrorCode.OVERLOADED.error("The worker is shutting down"));
    }

    /** Nobody is there to send a job again, so one that finds the memory in use by others starts again by itself. */
    private boolean writeInTurn(ReadPlan plan, List<Node> nodes) {
        boolean written = false;
        while (!written) {
            written = allowance.unlessRefused(1, () -> write(plan, nodes), refusal -> {
                if (refusal.kind() != ErrorCode.OVERLOADED) {
                    throw refusal;
                }
                LockSupport.parkNanos(RETRY_PAUSE.toNanos());
                return false;
            });
        }
        return true;
    }

    private boolean write(ReadPlan plan, List<Node> nodes) {
        ExportRequest request = job.request();
        Query query = request.parse();
        rows.set(0);
        try (RowStream stream =
                        new RowStream(plan, nodes, Count.NONE, Lane.EXPORT, allowance, query.offset(), query.limit());
                FileChannel file = FileChannel.open(
                        folder.create(job),
                        StandardOpenOption.CREATE,
                        StandardOpenOption.WRITE,
                        StandardOpenOption.TRUNCATE_EXISTING)) {
            OutputStream out = Channels.newOutputStream(file);
            if (request.format() == ExportRequest.Format.CSV) {
                new CsvFormat(plan.outputs(), request.separator(), !request.raw())
                        .write(Bytes.into(out), counted(stream))
                        .flush();
            } else {
                Workbook.write(plan.outputs(), counted(stream), out, Path.of(folder.file(job) + ".overflow"));
            }
            file.force(true);
            return true;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Iterator<Row> counted(Iterator<Row> source) {
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return source.hasNext();
            }

            @Override
            public Row next() {
                rows.lazySet(rows.get() + 1);
                return source.next();
            }
        };
    }

    private void renew() {
        if (update((transaction, held) -> held.at(rows.get()))
                .filter(current -> current.isHeldBy(job.claim()))
                .isEmpty()) {
            allowance.revoke(ErrorCode.CONFLICT.error("The job was cancelled, or another worker has taken it"));
        }
    }

    private void end(@Nullable String failure) {
        Optional<Job> ended = update((transaction, held) -> givenUp && failure != null
                ? held.released()
                : held.at(rows.get())
                        .ended(failure == null ? Job.State.DONE : Job.State.FAILED, failure, Ticks.now(transaction)));
        if (ended.filter(current -> current.state() == Job.State.DONE && Objects.equals(current.claim(), job.claim()))
                .isEmpty()) {
            ExportFolder.delete(folder.file(job));
        }
    }

    /** Changes the job only if this run still holds it, and returns it as it then is. */
    private Optional<Job> update(BiFunction<MetadataTransaction, Job, Job> change) {
        return store.run(transaction -> ExportQueue.find(transaction, job.id())
                .map(current -> current.isHeldBy(job.claim())
                        ? ExportQueue.save(transaction, change.apply(transaction, current))
                        : current));
    }
}
