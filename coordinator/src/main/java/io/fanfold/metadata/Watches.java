package io.fanfold.metadata;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Waits for a {@link MetadataTransaction#watch}. */
public final class Watches {
    private Watches() {}

    /** False if the time ran out or the thread was interrupted. A watch that fails counts as fired. */
    public static boolean await(CompletableFuture<Void> watch, long nanos) {
        try {
            watch.get(nanos, TimeUnit.NANOSECONDS);
            return true;
        } catch (ExecutionException e) {
            return true;
        } catch (TimeoutException e) {
            return false;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } finally {
            watch.cancel(true);
        }
    }
}
