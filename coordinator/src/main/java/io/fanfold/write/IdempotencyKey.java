package io.fanfold.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.apple.foundationdb.KeyValue;
import com.apple.foundationdb.subspace.Subspace;
import com.apple.foundationdb.tuple.ByteArrayUtil;
import com.apple.foundationdb.tuple.Tuple;
import io.fanfold.database.Json;
import io.fanfold.error.ErrorCode;
import io.fanfold.fanout.Allowance;
import io.fanfold.metadata.MetadataTransaction;
import io.fanfold.metadata.Span;
import io.fanfold.metadata.Ticks;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A client's key with the request that it came with, and the layer that keeps the first answer to it for a day. */
public record IdempotencyKey(byte[] keyDigest, byte[] requestDigest) {
    private static final int LONGEST_KEY = 255;
    private static final int LARGEST_ANSWER = 4 << 20;
    private static final int CHUNK_BYTES = 90_000;
    private static final int EXPIRY_PAGE = 1000;

    private record Kept(byte[] request, int status, Map<String, String> headers) {}

    /** @param request everything about the request that decides what it does */
    public static IdempotencyKey of(String key, List<String> request) {
        if (key.isEmpty() || key.length() > LONGEST_KEY) {
            throw ErrorCode.BAD_PARAMETER.error("Idempotency-Key must have 1 to " + LONGEST_KEY + " characters");
        }
        return new IdempotencyKey(digest(List.of(key)), digest(request));
    }

    static void refuseOversized(Answer answer) {
        if (answer.body().length > LARGEST_ANSWER) {
            throw ErrorCode.TOO_LARGE
                    .error("With an Idempotency-Key, the answer can have at most 4 MB")
                    .withHint("Return fewer columns with select, or none with Prefer: return=minimal.");
        }
    }

    Optional<Answer> firstAnswer(MetadataTransaction transaction, Allowance allowance) {
        Span all = Span.of(transaction.keys().request(keyDigest));
        List<KeyValue> chunks = transaction.read(all.first(3));
        if (chunks.size() == 3) {
            // Its size is known only once it has been read, when it is in memory twice.
            allowance.charge(2L * LARGEST_ANSWER);
            chunks = transaction.read(all);
        }
        if (chunks.isEmpty()) {
            return Optional.empty();
        }
        Kept kept = Json.read(chunks.get(0).getValue(), Kept.class);
        if (!Arrays.equals(kept.request(), requestDigest)) {
            throw ErrorCode.KEY_REUSED.error("This Idempotency-Key was used for another request");
        }
        byte[] body = ByteArrayUtil.join(
                chunks.stream().skip(1).map(KeyValue::getValue).toArray(byte[][]::new));
        return Optional.of(new Answer(kept.status(), kept.headers(), body).with("Idempotent-Replayed", "true"));
    }

    /** False if the key has an answer already. */
    boolean keep(MetadataTransaction transaction, Answer answer) {
        Subspace chunks = transaction.keys().request(keyDigest);
        if (transaction.get(chunks.pack(0)).isPresent()) {
            return false;
        }
        transaction.set(
                transaction.keys().requestLog().pack(Tuple.from(Ticks.now(transaction), keyDigest)), new byte[0]);
        transaction.set(chunks.pack(0), Json.write(new Kept(requestDigest, answer.status(), answer.headers())));
        for (int from = 0; from < answer.body().length; from += CHUNK_BYTES) {
            transaction.set(
                    chunks.pack(1 + from / CHUNK_BYTES),
                    Arrays.copyOfRange(answer.body(), from, Math.min(answer.body().length, from + CHUNK_BYTES)));
        }
        return true;
    }

    /** Removes a page of the keys that are too old, and says whether there were any. */
    static boolean expire(MetadataTransaction transaction) {
        Subspace log = transaction.keys().requestLog();
        long oldest = Math.max(Ticks.now(transaction) - Ticks.DAY, 0);
        List<KeyValue> old = transaction.read(
                Span.between(log.range().begin, log.pack(oldest)).first(EXPIRY_PAGE));
        for (KeyValue entry : old) {
            transaction.clear(Span.of(
                    transaction.keys().request(log.unpack(entry.getKey()).getBytes(1))));
            transaction.clear(Span.key(entry.getKey()));
        }
        return !old.isEmpty();
    }

    private static byte[] digest(List<String> parts) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            parts.forEach(part -> digest.update((part.length() + ":" + part).getBytes(UTF_8)));
            return digest.digest();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
