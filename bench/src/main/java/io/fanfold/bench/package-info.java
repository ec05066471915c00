/** Times Fanfold beside its peers on the same data in one run, and compares their answers. */
@NullMarked
package io.fanfold.bench;

import org.jspecify.annotations.NullMarked;
