package io.fanfold.faults;

import io.fanfold.database.Session;
import io.fanfold.testing.TestCluster;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** What the clients of a fault run were told, and the checker that holds it against what the shards have. */
final class History {
    /** The writes are pairs of rows under parents on two shards, with one number each. */
    final Set<Long> sent = ConcurrentHashMap.newKeySet();

    final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
    final Set<Long> refused = ConcurrentHashMap.newKeySet();
    final Queue<Long> ids = new ConcurrentLinkedQueue<>();
    final Queue<String> violations = new ConcurrentLinkedQueue<>();
    final AtomicInteger pages = new AtomicInteger();
    final AtomicInteger exports = new AtomicInteger();

    /** The fixed rows are numbered from 0 with no gap, so the right content of any page is known. */
    void checkPage(List<String> numbers, int first, int size) {
        pages.incrementAndGet();
        if (!numbers.equals(
                IntStream.range(first, first + size).mapToObj(Integer::toString).toList())) {
            violations.add("wrong page at " + first);
        }
    }

    List<String> check(TestCluster cluster, int shards) {
        Map<Long, Integer> rowsByNumber = new HashMap<>();
        List<Long> allIds = new ArrayList<>(ids);
        for (int shard = 0; shard < shards; shard++) {
            try (Session session = cluster.connect(shard)) {
                session.list("SELECT n FROM entries", row -> row.getLong(1))
                        .forEach(n -> rowsByNumber.merge(n, 1, Integer::sum));
                allIds.addAll(session.list("SELECT id FROM accounts", row -> row.getLong(1)));
            }
        }
        Set<String> found = new TreeSet<>(violations);
        acknowledged.stream().filter(n -> !rowsByNumber.containsKey(n)).forEach(n -> found.add("lost write " + n));
        rowsByNumber.forEach((n, rows) -> {
            if (rows != 2) {
                found.add((rows == 1 ? "half write " : "repeated write ") + n);
            } else if (!sent.contains(n) || refused.contains(n)) {
                found.add("refused write " + n);
            }
        });
        Set<Long> seen = new HashSet<>();
        allIds.stream().filter(id -> !seen.add(id)).forEach(id -> found.add("repeated ID " + id));
        return List.copyOf(found);
    }
}
