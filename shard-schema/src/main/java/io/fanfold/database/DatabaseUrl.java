package io.fanfold.database;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A libpq-style address. It never holds a password, so it is safe to store, log and show. */
public record DatabaseUrl(String user, String host, int port, String database, SortedMap<String, String> options) {
    private static final Set<String> OPTIONS = Set.of("sslmode", "sslrootcert", "sslcert", "sslkey", "channel_binding");
    /** Options that stand for a part of the address, and win over it. */
    private static final Set<String> ADDRESS = Set.of("user", "host", "port", "dbname");

    private static final Pattern HOST = Pattern.compile("[\\w.-]+|\\[[\\p{XDigit}:.]+]");
    private static final Pattern SYNTAX = Pattern.compile(
            "postgres(?:ql)?://(?:([^:@/?]*)(?::([^/]*))?@)?(" + HOST + ")?(?::(\\d*))?(?:/([^?]*))?(?:\\?(.*))?",
            Pattern.CASE_INSENSITIVE);

    public DatabaseUrl(String user, String host, int port, String database) {
        this(user, host, port, database, new TreeMap<>());
    }

    public static DatabaseUrl parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        if (!parts.matches()) {
            throw malformed();
        } else if (parts.group(2) != null) {
            throw ErrorCode.BAD_PARAMETER
                    .error("A database URL must not hold a password")
                    .withHint("Give the password in PGPASSWORD or in a pgpass file (PGPASSFILE, or ~/.pgpass).");
        }
        SortedMap<String, String> options = options(requireNonNullElse(parts.group(6), ""));
        String user = take(options, "user", parts.group(1), "");
        String host = take(options, "host", parts.group(3), "");
        String port = take(options, "port", parts.group(4), "5432");
        String database = take(options, "dbname", parts.group(5), user);
        String bracketed = host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host;
        int number = port.matches("\\d{1,5}") ? Integer.parseInt(port) : 0;
        if (user.isEmpty() || !HOST.matcher(bracketed).matches() || number < 1 || number > 65_535) {
            throw malformed();
        }
        return new DatabaseUrl(user, bracketed, number, database, options);
    }

    public DatabaseUrl withDatabase(String other) {
        return new DatabaseUrl(user, host, port, other, options);
    }

    public String jdbc() {
        return "jdbc:postgresql://"
                + location(TlsOptions.forDriver(options, System.getenv(), Path.of(System.getProperty("user.home"))));
    }

    @Override
    public String toString() {
        return "postgresql://" + encode(user) + "@" + location(options);
    }

    private String location(SortedMap<String, String> settings) {
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        settings.forEach((name, value) -> query.add(name + "=" + encode(value)));
        return host + ":" + port + "/" + encode(database) + query;
    }

    private static SortedMap<String, String> options(String query) {
        SortedMap<String, String> options = new TreeMap<>();
        for (String option : query.split("&", -1)) {
            String[] pair = option.split("=", 2);
            String name = decode(pair[0]);
            if (option.equals("ssl=true") || option.equals("requiressl=1")) {
                options.put("sslmode", "require");
            } else if (option.equals("requiressl=0")) {
                options.put("sslmode", "prefer");
            } else if (pair.length == 2 && (OPTIONS.contains(name) || ADDRESS.contains(name))) {
                options.put(name, decode(pair[1]));
            } else if (!option.isEmpty()) {
                throw ErrorCode.BAD_PARAMETER
                        .error("A database URL cannot have the option \"" + pair[0] + "\"")
                        .withHint("The options are " + new TreeSet<>(OPTIONS) + ". A password goes in PGPASSWORD.");
            }
        }
        return options;
    }

    private static String take(Map<String, String> options, String name, @Nullable String inAddress, String otherwise) {
        String value = requireNonNullElse(options.remove(name), decode(requireNonNullElse(inAddress, "")));
        return value.isEmpty() ? otherwise : value;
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
