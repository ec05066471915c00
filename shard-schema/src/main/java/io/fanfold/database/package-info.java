/** Reaching one PostgreSQL database: its address, its password, quoting, and statements with classified errors. */
@NullMarked
package io.fanfold.database;

import org.jspecify.annotations.NullMarked;
