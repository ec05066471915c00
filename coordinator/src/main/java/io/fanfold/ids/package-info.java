/** Hands out IDs from blocks that the shards' counters reserve, and keeps those counters ahead of any rewind. */
@NullMarked
package io.fanfold.ids;

import org.jspecify.annotations.NullMarked;
