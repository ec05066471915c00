package io.fanfold.script;

import java.util.Arrays;

/** Where a statement of a script runs. The history stores it by its letter. */
public enum Route {
    /** It depends on no sharded row, and does the same on every database. */
    EVERYWHERE('E'),
    /** Each shard does its own rows' part. */
    EACH_SHARD('S'),
    /** It inserts rows of its own, which must come to be just once. */
    ONE_SHARD('O'),
    /** It sets an ID counter, which Fanfold does by itself. */
    NOWHERE('N');

    private final char letter;

    Route(char letter) {
        this.letter = letter;
    }

    public char letter() {
        return letter;
    }

    static Route of(char letter) {
        return Arrays.stream(values())
                .filter(route -> route.letter == letter)
                .findFirst()
                .orElseThrow();
    }
}
