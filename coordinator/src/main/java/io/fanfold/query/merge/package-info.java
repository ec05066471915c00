/** Puts the shards' sorted rows into one order, and finds a page in it. These algorithms hold no connection. */
@NullMarked
package io.fanfold.query.merge;

import org.jspecify.annotations.NullMarked;
