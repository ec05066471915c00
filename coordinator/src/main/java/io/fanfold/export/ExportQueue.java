package io.fanfold.export;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.metadata.Keys;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Span;
import io.fanfold.metadata.Ticks;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** The layer that keeps export jobs. A worker holds a job for as long as it keeps renewing the job's token. */
final class ExportQueue {
    private static final int MOST_OPEN = 1000;
    private static final int PAGE = 100;

    private ExportQueue() {}

    /** A job that is queued or running. Its token is empty while it is queued. */
    record Open(UUID id, String token) {}

    static Job submit(MetadataTransaction transaction, UUID id, ExportRequest request, long estimatedRows) {
        Keys keys = transaction.keys();
        List<List<KeyValue>> read = transaction.readAll(List.of(
                Span.key(keys.exportJobs().pack(id)),
                Span.of(keys.exportOrder()).last(1),
                Span.of(keys.openExports()).withoutConflicts()));
        if (!read.get(0).isEmpty()) {
            return decode(read.get(0).get(0));
        } else if (read.get(2).size() >= MOST_OPEN) {
            throw ErrorCode.OVERLOADED.error(MOST_OPEN + " exports are waiting already");
        }
        long sequence = read.get(1).isEmpty()
                ? 0
                : keys.exportOrder().unpack(read.get(1).get(0).getKey()).getLong(0) + 1;
        transaction.set(keys.exportOrder().pack(Tuple.from(sequence, id)), new byte[0]);
        return save(transaction, new Job(id, sequence, request, Job.State.QUEUED, 0, estimatedRows, null, null, 0, 0));
    }

    static Optional<Job> find(MetadataTransaction transaction, UUID id) {
        return transaction.read(Span.key(transaction.keys().exportJobs().pack(id))).stream()
                .findFirst()
                .map(ExportQueue::decode);
    }

    /** Newest first. */
    static List<Job> newest(MetadataTransaction transaction) {
        return page(transaction, Span.of(transaction.keys().exportOrder()).last(PAGE));
    }

    /** Oldest first. */
    static List<Open> open(MetadataTransaction transaction) {
        Subspace open = transaction.keys().openExports();
        return transaction.read(Span.of(open).withoutConflicts()).stream()
                .map(pair -> new Open(
                        open.unpack(pair.getKey()).getUUID(1), HexFormat.of().formatHex(pair.getValue())))
                .toList();
    }

    /** Whether the job's token is still this one. It is read with conflicts, so a worker that renews meanwhile keeps its job. */
    static boolean hasToken(MetadataTransaction transaction, Job job, String token) {
        return transaction
                .get(openKey(transaction, job))
                .map(HexFormat.of()::formatHex)
                .filter(token::equals)
                .isPresent();
    }

    /** Stores the job. A running one gets a new token, and a queued one wakes the workers. */
    static Job save(MetadataTransaction transaction, Job job) {
        transaction.set(transaction.keys().exportJobs().pack(job.id()), Json.write(job));
        switch (job.state()) {
            case QUEUED -> {
                transaction.set(openKey(transaction, job), new byte[0]);
                transaction.increment(transaction.keys().exportSignal());
            }
            case RUNNING -> transaction.stamp(openKey(transaction, job));
            case DONE, FAILED, CANCELLED -> transaction.clear(Span.key(openKey(transaction, job)));
        }
        return job;
    }

    /** Forgets a page of the jobs that ended more than a day ago, and says whether there were any. */
    static boolean expire(MetadataTransaction transaction) {
        Keys keys = transaction.keys();
        long now = Ticks.now(transaction);
        List<Job> old = page(transaction, Span.of(keys.exportOrder()).first(PAGE)).stream()
                .filter(job -> !job.isOpen() && job.endedTick() < now - Ticks.DAY)
                .toList();
        for (Job job : old) {
            transaction.clear(Span.key(keys.exportJobs().pack(job.id())));
            transaction.clear(Span.key(keys.exportOrder().pack(Tuple.from(job.sequence(), job.id()))));
        }
        return !old.isEmpty();
    }

    private static List<Job> page(MetadataTransaction transaction, Span order) {
        Keys keys = transaction.keys();
        return transaction
                .readAll(transaction.read(order.withoutConflicts()).stream()
                        .map(pair -> Span.key(keys.exportJobs()
                                .pack(keys.exportOrder().unpack(pair.getKey()).getUUID(1))))
                        .toList())
                .stream()
                .flatMap(List::stream)
                .map(ExportQueue::decode)
                .toList();
    }

    private static byte[] openKey(MetadataTransaction transaction, Job job) {
        return transaction.keys().openExports().pack(Tuple.from(job.sequence(), job.id()));
    }

    private static Job decode(KeyValue pair) {
        return Json.read(pair.getValue(), Job.class);
    }
}
