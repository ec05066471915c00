package io.fanfold.database;

import io.fanfold.error.ErrorCode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Turns libpq's options into those of the driver, which has the same names for some other meanings. */
final class TlsOptions {
    private static final String MODE = "sslmode";
    private static final String ROOTS = "sslrootcert";

    private TlsOptions() {}

    /** @param home the user's home folder, whose {@code .postgresql} has the default files */
    static SortedMap<String, String> forDriver(Map<String, String> libpq, Map<String, String> environment, Path home) {
        SortedMap<String, String> options = new TreeMap<>(libpq);
        options.values().removeIf(String::isEmpty);
        Path defaults = home.resolve(".postgresql");
        if ("system".equals(options.get(ROOTS))) {
            trustSystem(options, environment.getOrDefault("SSL_CERT_FILE", ""));
        } else if ("require".equals(options.get(MODE))
                && Files.exists(
                        options.containsKey(ROOTS) ? Path.of(options.get(ROOTS)) : defaults.resolve("root.crt"))) {
            options.put(MODE, "verify-ca");
        }
        if (Files.exists(defaults.resolve("postgresql.key"))) {
            options.putIfAbsent("sslkey", defaults.resolve("postgresql.key").toString());
        }
        String binding = options.remove("channel_binding");
        if (binding != null) {
            options.put("channelBinding", binding);
        }
        return options;
    }

    private static void trustSystem(Map<String, String> options, String bundle) {
        if (!options.computeIfAbsent(MODE, unset -> "verify-full").equals("verify-full")) {
            throw ErrorCode.BAD_PARAMETER
                    .error("sslrootcert=system cannot go with sslmode=" + options.get(MODE)
                            + ": anyone can get a certificate that the system trusts")
                    .withHint("Use sslmode=verify-full.");
        } else if (!bundle.isEmpty()) {
            options.put(ROOTS, bundle);
        } else if (options.containsKey("sslcert") || options.containsKey("sslkey")) {
            throw ErrorCode.BAD_PARAMETER
                    .error("With a client certificate, sslrootcert=system needs the system's certificates as a file")
                    .withHint("Name that file in SSL_CERT_FILE, such as /etc/ssl/certs/ca-certificates.crt.");
        } else {
            options.remove(ROOTS);
            options.put("sslfactory", DefaultJavaSSLFactory.class.getName());
        }
    }
}
