package io.fanfold.placement;

import java.util.Arrays;
import java.util.List;
import java.util.random.RandomGenerator;

/**
 * Levels one table over the shards. Each batch goes to the shard that is furthest below its share, among those that
 * have credit for it. A shard earns credit at its cap, so an empty one is filled fast but is not flooded.
 */
final class Leveller {
    private static final double MOST_TIMES_SHARE = 3;
    private static final double MOST_OF_ALL = 0.9;

    private Leveller() {}

    /** One shard's standing for one table. */
    static final class Account {
        double rows;
        double credit;

        Account(double rows, double credit) {
            this.rows = rows;
            this.credit = credit;
        }
    }

    /** Books {@code count} rows to one of the accounts, and returns its index. All priorities are above zero. */
    static int place(List<Account> accounts, int[] priorities, int count) {
        double total = 0;
        for (int priority : priorities) {
            total += priority;
        }
        int neediest = -1;
        int richest = 0;
        double lowestLevel = Double.POSITIVE_INFINITY;
        for (int i = 0; i < priorities.length; i++) {
            Account account = accounts.get(i);
            double share = priorities[i] / total;
            double cap = Math.min(MOST_TIMES_SHARE * share, Math.max(MOST_OF_ALL, share));
            // Credit is saved up only to what two such batches need, or a shard could take a long run of them.
            account.credit = Math.min(account.credit + cap * count, Math.max(account.credit, 2.0 * count));
            double level = (account.rows + count / 2.0) / share;
            if (account.credit > count / 2.0 && level < lowestLevel) {
                neediest = i;
                lowestLevel = level;
            }
            richest = account.credit > accounts.get(richest).credit ? i : richest;
        }
        int chosen = neediest < 0 ? richest : neediest;
        accounts.get(chosen).rows += count;
        accounts.get(chosen).credit -= count;
        return chosen;
    }

    static int draw(int[] priorities, RandomGenerator random) {
        int ticket = random.nextInt(Arrays.stream(priorities).sum());
        int chosen = 0;
        while (ticket >= priorities[chosen]) {
            ticket -= priorities[chosen++];
        }
        return chosen;
    }
}
