/** Chooses the shard for new root rows and new IDs, from priorities and polled table sizes. */
@NullMarked
package io.fanfold.placement;

import org.jspecify.annotations.NullMarked;
