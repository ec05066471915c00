package io.fanfold.local;

import io.fanfold.error.ErrorCode;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Who the servers run as. PostgreSQL refuses root, so root runs it as {@code nobody}; where {@code nobody} cannot
 * enter the folders (a clone under {@code /root}), as root under another ID in a user namespace.
 */
record ServerAccount(List<String> prefix, Optional<String> owner) {
    private static final String NOBODY = "65534";

    static ServerAccount choose(Path folder, PostgresInstallation installation) {
        if (!Programs.run("find the current user", List.of("id", "-u")).equals("0")) {
            return new ServerAccount(List.of(), Optional.empty());
        }
        String setpriv = "setpriv --reuid=" + NOBODY + " --regid=" + NOBODY + " --clear-groups";
        return Stream.of(
                        of(setpriv, NOBODY),
                        of("unshare --user --map-user=" + NOBODY + " --map-group=" + NOBODY, "0"),
                        of(
                                setpriv + " --securebits=+no_setuid_fixup --inh-caps=+dac_override"
                                        + " --ambient-caps=+dac_override",
                                NOBODY))
                .filter(account -> account.canReach(folder, installation))
                .findFirst()
                .orElseThrow(() -> ErrorCode.MISCONFIGURED
                        .error("PostgreSQL does not run as root, and no other user can enter " + folder)
                        .withHint("Run as an ordinary user, or give --data a folder that every user can reach."));
    }

    List<String> command(String... words) {
        return Stream.concat(prefix.stream(), Arrays.stream(words)).toList();
    }

    void own(Path path) {
        owner.ifPresent(
                id -> Programs.run("hand over " + path, List.of("chown", "-R", id + ":" + id, path.toString())));
    }

    private static ServerAccount of(String prefix, String owner) {
        return new ServerAccount(List.of(prefix.split(" ", -1)), Optional.of(owner));
    }

    private boolean canReach(Path folder, PostgresInstallation installation) {
        return Programs.attempt(command("test", "-x", folder.toString(), "-a", "-x", installation.program("postgres")))
                        .exitCode()
                == 0;
    }
}
