/** Turns PostgreSQL's text output into the bytes of an answer or a file. */
@NullMarked
package io.fanfold.render;

import org.jspecify.annotations.NullMarked;
