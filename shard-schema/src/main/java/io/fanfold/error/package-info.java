/** The one exception type, and the codes that classify it for users. */
@NullMarked
package io.fanfold.error;

import org.jspecify.annotations.NullMarked;
