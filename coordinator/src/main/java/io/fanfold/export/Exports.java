package io.fanfold.export;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import io.fanfold.fanout.Allowance;
import io.fanfold.metadata.MetadataStore;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Ticks;
import io.fanfold.query.Count;
import io.fanfold.query.PageReader;
import io.fanfold.query.Routes;
import io.fanfold.query.plan.ReadPlan;
import io.fanfold.topology.Topology;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** What clients do with export jobs. */
public record Exports(MetadataStore store, Topology topology, ExportFolder folder) {
    /** One for the process, like the heap that it guards. */
    private static final Semaphore LISTINGS = new Semaphore(1, true);

    /** Has the shards check the query first, so that a mistake is an answer now and not a failed job later. */
    public Job submit(ExportRequest request, Allowance allowance) {
        long estimate = topology.attempt(allowance, view -> {
            ReadPlan plan = request.plan(view);
            try {
                return Routes.read(
                                view,
                                plan.source(),
                                nodes -> new PageReader(plan, nodes, Count.PLANNED, allowance).read(0, 0, false))
                        .total()
                        .orElseThrow();
            } catch (FanfoldException e) {
                if (e.kind() != ErrorCode.UNREACHABLE) {
                    throw e;
                }
                // The shard may be back when the job's turn comes. If not, the job fails with the cause.
                return 0L;
            }
        });
        UUID id = UUID.randomUUID();
        long rows = Math.min(estimate, request.parse().limit().orElse(Long.MAX_VALUE));
        return store.run(transaction -> ExportQueue.submit(transaction, id, request, rows));
    }

    /** The jobs' size is known only once they are read, so one list is read at a time. */
    public List<Job> newest(Allowance allowance) {
        try {
            if (!LISTINGS.tryAcquire(allowance.timeLeft().toNanos(), TimeUnit.NANOSECONDS)) {
                throw ErrorCode.OVERLOADED.error("Too many requests are listing the exports now");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw ErrorCode.OVERLOADED.error("The coordinator is shutting down");
        }
        try {
            List<Job> jobs = store.run(ExportQueue::newest);
            allowance.charge(jobs.stream()
                    .mapToLong(job -> job.request().query().length())
                    .sum());
            return jobs;
        } finally {
            LISTINGS.release();
        }
    }

    public Job get(String id) {
        return store.run(transaction -> find(transaction, id));
    }

    /** Stops a job, or discards the file of one that is done. */
    public Job cancel(String id) {
        Job cancelled = store.run(transaction -> {
            Job job = find(transaction, id);
            return job.state() == Job.State.FAILED
                    ? job
                    : ExportQueue.save(transaction, job.ended(Job.State.CANCELLED, null, Ticks.now(transaction)));
        });
        ExportFolder.delete(folder.file(cancelled));
        return cancelled;
    }

    public FileChannel open(Job job) throws IOException {
        if (job.state() != Job.State.DONE) {
            throw ErrorCode.CONFLICT
                    .error("The export has no file: it is " + job.state().name().toLowerCase(Locale.ROOT))
                    .withDetails(job.error());
        }
        try {
            return FileChannel.open(folder.file(job));
        } catch (FileSystemException e) {
            throw ErrorCode.NOT_FOUND
                    .error("This coordinator cannot read the export's file in its export folder")
                    .withHint("Give all coordinators and workers the same shared folder with --export-dir.");
        }
    }

    private static Job find(MetadataTransaction transaction, String id) {
        return Optional.of(id)
                .filter(text -> text.matches("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}"))
                .flatMap(text -> ExportQueue.find(transaction, UUID.fromString(text)))
                .orElseThrow(() -> ErrorCode.NOT_FOUND
                        .error("There is no such export")
                        .withHint("An export is kept for a day after it ends."));
    }
}
