/** Runs read plans: the base plan, the located page, streams and aggregates, and the feed on top of them. */
@NullMarked
package io.fanfold.query;

import org.jspecify.annotations.NullMarked;
