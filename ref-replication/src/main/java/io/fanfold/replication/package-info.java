/**
 * Keeps a copy of each reference table on every shard by PostgreSQL's logical replication: the publication, the
 * subscriptions, the guards against writes that would make the copies differ, lag, and repair.
 */
@NullMarked
package io.fanfold.replication;

import org.jspecify.annotations.NullMarked;
