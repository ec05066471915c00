package io.fanfold.database;

import io.fanfold.error.ErrorCode;

/** Keeps work that has no request's allowance, such as a join, from ending the process with one huge value. */
public final class Heap {
    /** A text is copied several times between one database and another. */
    private static final int COPIES = 12;

    private Heap() {}

    public static void requireRoomFor(long bytes, String what) {
        if (bytes > Runtime.getRuntime().maxMemory() / COPIES) {
            throw ErrorCode.TOO_LARGE
                    .error(what + " has " + (bytes >> 20) + " MB, which is too much for this process's heap")
                    .withHint("Start it with JAVA_OPTS=-Xmx" + (((bytes * COPIES) >> 20) + 64) + "m or more.");
        }
    }
}
