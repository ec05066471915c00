package io.fanfold.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A libpq-style address. It never holds a password, so it is safe to store, log and show. */
public record DatabaseUrl(String user, String host, int port, String database, SortedMap<String, String> options) {
    private static final Set<String> OPTIONS = Set.of("sslmode", "sslrootcert", "sslcert", "sslkey");
    private static final Pattern SYNTAX = Pattern.compile(
            "postgres(?:ql)?://([^:@/]+)(?::([^/]*))?@([\\w.-]+|\\[[\\p{XDigit}:.]+])(?::(\\d{1,5}))?/([^?]+)(?:\\?(.*))?",
            Pattern.CASE_INSENSITIVE);

    public DatabaseUrl(String user, String host, int port, String database) {
        this(user, host, port, database, new TreeMap<>());
    }

    public static DatabaseUrl parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        int port = !parts.matches() ? 0 : parts.group(4) == null ? 5432 : Integer.parseInt(parts.group(4));
        if (port < 1 || port > 65_535) {
            throw malformed();
        }
        if (parts.group(2) != null) {
            throw ErrorCode.BAD_PARAMETER
                    .error("A database URL must not hold a password")
                    .withHint("Give the password in PGPASSWORD or in a pgpass file (PGPASSFILE, or ~/.pgpass).");
        }
        SortedMap<String, String> options = new TreeMap<>();
        for (String option :
                parts.group(6) == null ? new String[0] : parts.group(6).split("&", -1)) {
            String[] pair = option.split("=", 2);
            if (pair.length != 2 || !OPTIONS.contains(pair[0])) {
                throw ErrorCode.BAD_PARAMETER
                        .error("A database URL cannot have the option \"" + pair[0] + "\"")
                        .withHint("The options are " + new TreeSet<>(OPTIONS) + ". A password goes in PGPASSWORD.");
            }
            options.put(pair[0], decode(pair[1]));
        }
        return new DatabaseUrl(decode(parts.group(1)), parts.group(3), port, decode(parts.group(5)), options);
    }

    public DatabaseUrl withDatabase(String other) {
        return new DatabaseUrl(user, host, port, other, options);
    }

    public String jdbc() {
        return "jdbc:postgresql://" + location();
    }

    @Override
    public String toString() {
        return "postgresql://" + encode(user) + "@" + location();
    }

    private String location() {
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        options.forEach((name, value) -> query.add(name + "=" + encode(value)));
        return host + ":" + port + "/" + encode(database) + query;
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException e) {
            throw malformed();
        }
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    // The text is not echoed: it may hold a password.
    private static FanfoldException malformed() {
        return ErrorCode.BAD_PARAMETER.error("A database URL must look like postgresql://user@host:5432/database");
    }
}
