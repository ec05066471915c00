package io.fanfold.export;

import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * @param sequence its place in the order of submission
 * @param claim changes each time that a worker takes the job, and is part of its file's name
 * @param endedTick when it stopped being queued or running
 */
public record Job(
        UUID id,
        long sequence,
        ExportRequest request,
        State state,
        long rows,
        long estimatedRows,
        @Nullable String error,
        @Nullable UUID claim,
        int attempts,
        long endedTick) {
    public enum State {
        QUEUED,
        RUNNING,
        DONE,
        FAILED,
        CANCELLED
    }

    public boolean isOpen() {
        return state == State.QUEUED || state == State.RUNNING;
    }

    boolean isHeldBy(@Nullable UUID worker) {
        return state == State.RUNNING && Objects.equals(claim, worker);
    }

    Job claimedBy(UUID worker) {
        return new Job(id, sequence, request, State.RUNNING, 0, estimatedRows, null, worker, attempts + 1, 0);
    }

    /** Given back by a worker that is shutting down, which is no fault of the job. */
    Job released() {
        return new Job(id, sequence, request, State.QUEUED, 0, estimatedRows, null, null, attempts - 1, 0);
    }

    Job at(long newRows) {
        return new Job(id, sequence, request, state, newRows, estimatedRows, error, claim, attempts, endedTick);
    }

    Job ended(State end, @Nullable String cause, long tick) {
        return new Job(id, sequence, request, end, rows, estimatedRows, cause, claim, attempts, tick);
    }
}
