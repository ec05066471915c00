/** Shows that a statement, trigger, default or policy needs only the rows of one shard, or says why it may not. */
@NullMarked
package io.fanfold.locality;

import org.jspecify.annotations.NullMarked;
