package io.fanfold.cli;

import java.util.Locale;

/** Progress on standard error: a bar that redraws itself on a terminal, and a line for each quarter elsewhere. */
final class ProgressBar {
    private static final int WIDTH = 30;

    private final String label;
    private final boolean terminal = Boolean.getBoolean("fanfold.terminal");
    private long shownQuarter = -1;

    ProgressBar(String label) {
        this.label = label;
    }

    synchronized void show(long done, long total) {
        int filled = (int) (WIDTH * Math.min(done, total) / Math.max(total, 1));
        String line = String.format(
                Locale.ROOT,
                "%s [%s%s] %,d of %,d",
                label,
                "#".repeat(filled),
                " ".repeat(WIDTH - filled),
                done,
                Math.max(done, total));
        long quarter = filled * 4L / WIDTH;
        if (terminal) {
            System.err.print("\r" + line + "\033[K");
        } else if (quarter > shownQuarter) {
            System.err.println(line);
        }
        shownQuarter = Math.max(shownQuarter, quarter);
    }

    synchronized void finish() {
        if (terminal && shownQuarter >= 0) {
            System.err.println();
        }
    }
}
