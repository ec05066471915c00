package io.fanfold.script;

import java.math.BigInteger;
import java.util.Arrays;

/** The name of a script's file, in Flyway's convention. Versions sort first, and repeatable scripts after them. */
public record ScriptName(String file) implements Comparable<ScriptName> {
    public boolean isRepeatable() {
        return file.startsWith("R");
    }

    /** As in {@code 1.10}; empty for a repeatable script. */
    public String version() {
        return file.substring(1, file.indexOf("__")).replace('_', '.');
    }

    public String description() {
        return file.substring(file.indexOf("__") + 2, file.length() - ".sql".length())
                .replace('_', ' ');
    }

    /** Zero for two names of the same script. */
    @Override
    public int compareTo(ScriptName other) {
        if (isRepeatable() != other.isRepeatable()) {
            return isRepeatable() ? 1 : -1;
        }
        return isRepeatable()
                ? description().compareTo(other.description())
                : Arrays.compare(numbers(), other.numbers());
    }

    private BigInteger[] numbers() {
        return Arrays.stream(version().replaceFirst("(\\.0+)+$", "").split("\\.", -1))
                .map(BigInteger::new)
                .toArray(BigInteger[]::new);
    }
}
