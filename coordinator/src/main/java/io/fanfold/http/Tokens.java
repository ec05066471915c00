package io.fanfold.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fanfold.error.ErrorCode;
import java.security.MessageDigest;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The bearer tokens. Each allows what those after it do. */
public record Tokens(String admin, String data, Optional<String> readOnly) {
    /** What a route needs. */
    enum Access {
        OPEN,
        READ,
        WRITE,
        ADMIN
    }

    public Tokens {
        List<String> all =
                Stream.concat(Stream.of(admin, data), readOnly.stream()).toList();
        if (all.stream().anyMatch(String::isBlank) || Set.copyOf(all).size() < all.size()) {
            throw ErrorCode.MISCONFIGURED.error("The tokens must not be empty, and must differ from each other");
        }
    }

    void require(Access needed, @Nullable String authorization) {
        if (needed == Access.OPEN) {
            return;
        }
        String scheme = "Bearer ";
        boolean bearer = authorization != null && authorization.regionMatches(true, 0, scheme, 0, scheme.length());
        byte[] token = bearer
                ? requireNonNull(authorization)
                        .substring(scheme.length())
                        .strip()
                        .getBytes(UTF_8)
                : new byte[0];
        Predicate<String> is = known -> MessageDigest.isEqual(token, known.getBytes(UTF_8));
        Access granted = is.test(data)
                ? Access.WRITE
                : is.test(admin) ? Access.ADMIN : readOnly.filter(is).isPresent() ? Access.READ : Access.OPEN;
        if (granted == Access.OPEN) {
            throw ErrorCode.UNAUTHORIZED
                    .error(bearer ? "The token is not valid" : "A bearer token is needed")
                    .withHint("Send the header Authorization: Bearer <token>.");
        } else if (granted.compareTo(needed) < 0) {
            throw ErrorCode.FORBIDDEN.error(
                    needed == Access.ADMIN ? "This needs the admin token" : "The read-only token cannot write");
        }
    }

    @Override
    public String toString() {
        return "Tokens";
    }
}
