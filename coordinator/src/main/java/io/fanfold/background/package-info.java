/** Work that goes on beside requests. */
@NullMarked
package io.fanfold.background;

import org.jspecify.annotations.NullMarked;
