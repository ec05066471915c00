package io.fanfold.database;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/** Runs slow work on several databases side by side. Requests use the coordinator's fan-out instead. */
public final class Parallel {
    private Parallel() {}

    /** Waits for all of them, and then throws the first item's failure, if any failed. */
    public static <T> void each(Collection<T> items, Consumer<T> work) {
        List<CompletableFuture<Void>> runs = items.stream()
                .map(item -> CompletableFuture.runAsync(() -> work.accept(item), task -> new Thread(task).start()))
                .toList();
        try {
            CompletableFuture.allOf(runs.toArray(CompletableFuture<?>[]::new)).join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }
}
