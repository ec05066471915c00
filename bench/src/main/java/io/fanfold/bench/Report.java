package io.fanfold.bench;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;

/** Prints the side-by-side table in Markdown, a row at a time. */
record Report(List<Contestant> contestants) {
    /** @param rate whether more is better */
    record Figure(double value, boolean rate, boolean correct) {
        double speed() {
            return rate ? value : 1 / value;
        }

        Figure better(Figure other) {
            return correct != other.correct() ? (correct ? this : other) : speed() >= other.speed() ? this : other;
        }

        @Override
        public String toString() {
            return String.format(Locale.ROOT, value < 10 ? "%.2f" : value < 100 ? "%.1f" : "%,.0f", value)
                    + (correct ? "" : " (wrong)");
        }
    }

    void header() {
        System.out.println("| Work | "
                + contestants.stream().map(Contestant::name).collect(joining(" | ")) + " | × best sharded | × one |");
        System.out.println("|---" + "|--:".repeat(contestants.size() + 2) + "|");
    }

    void row(String name, Map<Contestant, Figure> figures) {
        Figure own = requireNonNull(figures.get(contestants.get(0)));
        Function<Boolean, String> ratio = sharded -> contestants.stream()
                .filter(contestant -> !contestant.isFanfold() && contestant.sharded() == sharded)
                .flatMap(contestant -> Stream.ofNullable(figures.get(contestant)))
                .filter(Figure::correct)
                .reduce(Figure::better)
                .map(best -> String.format(Locale.ROOT, "%.2f", own.speed() / best.speed()))
                .orElse("–");
        System.out.println("| " + name + " | "
                + contestants.stream()
                        .map(contestant -> Objects.toString(figures.get(contestant), "–"))
                        .collect(joining(" | "))
                + " | " + ratio.apply(true) + " | " + ratio.apply(false) + " |");
    }
}
