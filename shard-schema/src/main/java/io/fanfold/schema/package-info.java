/**
 * The user's schema: its folder, its migrations, the catalog that they produce, the rules of what can be sharded, and
 * the system tables and ID counters that Fanfold adds to each database.
 */
@NullMarked
package io.fanfold.schema;

import org.jspecify.annotations.NullMarked;
