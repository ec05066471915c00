package io.fanfold.fanout;

import io.fanfold.error.ErrorCode;
import io.fanfold.error.FanfoldException;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.Stream;

/** Says which database could not be reached, for a caller that can do without it. It is an exception's suppressed note. */
public final class NodeFailure extends Exception {
    private static final long serialVersionUID = 1;

    private final transient Node node;

    private NodeFailure(Node node) {
        super(node.name(), null, false, false);
        this.node = node;
    }

    /** The database whose outage caused {@code failure}, if that was the cause. */
    public static Optional<Node> in(FanfoldException failure) {
        return Arrays.stream(failure.getSuppressed())
                .flatMap(note -> note instanceof NodeFailure found ? Stream.of(found.node) : Stream.empty())
                .findFirst();
    }

    static RuntimeException noted(RuntimeException failure, Node node) {
        if (failure instanceof FanfoldException known && known.kind() == ErrorCode.UNREACHABLE) {
            failure.addSuppressed(new NodeFailure(node));
        }
        return failure;
    }
}
