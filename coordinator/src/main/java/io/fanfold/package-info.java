/** The composition root. */
@NullMarked
package io.fanfold;

import org.jspecify.annotations.NullMarked;
