/**
 * Statements on many databases at once: pools, health, deadlines and memory. It knows nothing of tables or of what the
 * statements mean.
 */
@NullMarked
package io.fanfold.fanout;

import org.jspecify.annotations.NullMarked;
