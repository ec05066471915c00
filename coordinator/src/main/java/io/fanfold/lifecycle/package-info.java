/** What changes a cluster's shape: migrating, adopting a database, adding and removing shards, and healing replication. */
@NullMarked
package io.fanfold.lifecycle;

import org.jspecify.annotations.NullMarked;
