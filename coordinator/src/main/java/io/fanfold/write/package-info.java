/** Inserts, updates and deletes, each all or nothing: routing, two-phase commit, its recovery, and idempotency keys. */
@NullMarked
package io.fanfold.write;

import org.jspecify.annotations.NullMarked;
