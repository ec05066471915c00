package io.fanfold.query.plan;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds dates such as 03.04.2024, which PostgreSQL by default takes for 4 March, and much of the world for 3 April. */
public final class AmbiguousDates {
    /** Three numbers, which are not the end of a date that starts with its year, nor the start of a time. */
    private static final Pattern YEAR_LAST = Pattern.compile("(?<![\\d:.+/-])(?<!(?<![\\d./-])\\d{4}[.,]? )"
            + "(0?[1-9]|1[0-2])[-./, ]{1,3}(0?[1-9]|1[0-2])[-./, ]{1,3}\\d{1,9}+(?!:)");

    private AmbiguousDates() {}

    /** The first one in the text of a date, a timestamp, or an array or range of them. */
    public static Optional<String> find(String value) {
        Matcher date = YEAR_LAST.matcher(value);
        while (date.find()) {
            if (Integer.parseInt(date.group(1)) != Integer.parseInt(date.group(2))) {
                return Optional.of(date.group());
            }
        }
        return Optional.empty();
    }

    /** @param place where the date stands, as the start of a sentence */
    public static FanfoldException refusal(String place, String date) {
        return new FanfoldException(
                        ErrorCode.REJECTED,
                        "22007",
                        place + " has the date " + date + ", and nothing says whether its day or its month comes first")
                .withHint(
                        "Write dates year first, as in 2024-12-31. Or run ALTER DATABASE ... SET DateStyle = 'ISO, DMY'"
                                + " (or 'ISO, MDY') on the reference database, and restart the coordinators.");
    }
}
