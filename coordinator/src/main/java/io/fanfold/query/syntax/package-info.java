/** PostgREST's query grammar, parsed into values. It knows no table and builds no SQL. */
@NullMarked
package io.fanfold.query.syntax;

import org.jspecify.annotations.NullMarked;
