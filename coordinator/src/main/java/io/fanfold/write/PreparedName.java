package io.fanfold.write;

import static java.util.stream.Collectors.joining;

import io.fanfold.database.Session;
import io.fanfold.error.FanfoldException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The name under which a database holds its part of a transaction. Names are shared by all databases of a server.
 *
 * @param participants the seeds of all databases that have a part; empty if the name does not say
 */
record PreparedName(TransactionId transaction, int seed, List<Integer> participants) {
    private static final Pattern FORMAT =
            Pattern.compile("fanfold_(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})"
                    + "_(-?\\d{1,3})(?:_(\\d{1,18})_(\\d{1,18})((?:_-?\\d{1,3})*))?");
    /** More would not fit into the 199 bytes that a name can have. */
    private static final int MOST_PARTICIPANTS = 25;

    private static final String NO_SUCH_TRANSACTION = "42704";
    private static final String BUSY = "55000";
    private static final Duration BUSY_PATIENCE = Duration.ofSeconds(3);
    private static final long BUSY_POLL_NANOS = 10_000_000;

    PreparedName {
        participants = participants.size() > MOST_PARTICIPANTS ? List.of() : participants;
    }

    static Optional<PreparedName> parse(String name) {
        Matcher parts = FORMAT.matcher(name);
        if (!parts.matches()) {
            return Optional.empty();
        }
        UUID origin = UUID.fromString(parts.group(1));
        int seed = Integer.parseInt(parts.group(2));
        return Optional.of(
                parts.group(3) == null
                        ? new PreparedName(TransactionId.ofFormatOne(origin), seed, List.of())
                        : new PreparedName(
                                new TransactionId(
                                        Long.parseLong(parts.group(3)), origin, Long.parseLong(parts.group(4))),
                                seed,
                                Arrays.stream(parts.group(5).split("_", -1))
                                        .skip(1)
                                        .map(Integer::valueOf)
                                        .toList()));
    }

    /** Whether its parts leave {@link Receipts}. A part that is the whole has nobody to tell. */
    boolean hasReceipts() {
        return !transaction.isFormatOne() && participants.size() != 1;
    }

    void prepare(Session session) {
        session.execute(
                (hasReceipts() ? Receipts.insert(transaction) + "; " : "") + "PREPARE TRANSACTION '" + this + "'");
    }

    /** False if someone else has finished it. One who is still at it may fail, so this waits for the end. */
    boolean finish(Session session, boolean commit) {
        long start = System.nanoTime();
        while (true) {
            try {
                session.execute((commit ? "COMMIT" : "ROLLBACK") + " PREPARED '" + this + "'");
                return true;
            } catch (FanfoldException e) {
                if (e.code().equals(NO_SUCH_TRANSACTION)) {
                    return false;
                } else if (!e.code().equals(BUSY) || System.nanoTime() - start > BUSY_PATIENCE.toNanos()) {
                    throw e;
                }
            }
            LockSupport.parkNanos(BUSY_POLL_NANOS);
        }
    }

    @Override
    public String toString() {
        String start = "fanfold_" + transaction.origin() + "_" + seed;
        return transaction.isFormatOne()
                ? start
                : start + "_" + transaction.tick() + "_" + transaction.sequence()
                        + participants.stream().map(each -> "_" + each).collect(joining());
    }
}
