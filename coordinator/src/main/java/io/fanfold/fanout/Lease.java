package io.fanfold.fanout;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/**
 * One connection to each of some databases, for one request.
 *
 * <p>Every lease takes its connections in the order of the seeds, so no two can each hold what the other waits for.
 * Closing it rolls back whatever is still open.
 */
public final class Lease implements AutoCloseable {
    private final List<Link> links = new ArrayList<>();
    private final Allowance allowance;

    /** @param nodes in the order of their seeds */
    public Lease(List<Node> nodes, Lane lane, Allowance allowance) {
        this.allowance = allowance;
        for (Node node : nodes) {
            extend(node, lane);
        }
    }

    /** Adds a database whose seed is higher than all so far. If that fails, the lease is closed. */
    public Link extend(Node node, Lane lane) {
        try {
            if (!links.isEmpty() && links.get(links.size() - 1).node().seed() >= node.seed()) {
                throw new IllegalArgumentException("Connections must be taken in the order of the seeds");
            }
            Link link = new Link(node, links.size(), lane, allowance);
            links.add(link);
            allowance.links().add(link);
            if (lane != Lane.ERRAND) {
                node.requireCurrent(allowance);
            }
            return link;
        } catch (RuntimeException e) {
            close();
            throw NodeFailure.noted(e, node);
        }
    }

    public Allowance allowance() {
        return allowance;
    }

    public List<Link> links() {
        return links;
    }

    public Link link(int index) {
        return links.get(index);
    }

    /** Does the work on every link at the same time. If some fail, throws the first one's failure once all are done. */
    public <T> List<T> each(Function<Link, T> work) {
        return each(links, work);
    }

    /** As {@link #each(Function)}, on some of the links. */
    public <T> List<T> each(List<Link> some, Function<Link, T> work) {
        List<T> results = new ArrayList<>(Collections.<T>nCopies(some.size(), null));
        RuntimeException[] failures = new RuntimeException[some.size()];
        List<Runnable> tasks = new ArrayList<>(some.size());
        for (Link link : some) {
            int slot = tasks.size();
            tasks.add(() -> {
                try {
                    results.set(slot, work.apply(link));
                } catch (RuntimeException e) {
                    failures[slot] = NodeFailure.noted(e, link.node());
                }
            });
        }
        if (allowance.traces() == null) {
            Wire.overlap(tasks);
        } else {
            tasks.forEach(task -> Wire.overlap(List.of(task)));
        }
        for (RuntimeException failure : failures) {
            if (failure != null) {
                throw failure;
            }
        }
        return results;
    }

    /** Does the work on one link. */
    public <T> T on(Link link, Function<Link, T> work) {
        return each(List.of(link), work).get(0);
    }

    @Override
    public void close() {
        for (Link link : links) {
            link.release();
            allowance.links().remove(link);
        }
        links.clear();
    }
}
