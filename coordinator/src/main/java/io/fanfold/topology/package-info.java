/** The shard map: its layer in the metadata store, and each coordinator's live view of it and of the catalog. */
@NullMarked
package io.fanfold.topology;

import org.jspecify.annotations.NullMarked;
