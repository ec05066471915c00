/** Export jobs: their queue in the metadata store, the workers that run them, and their files. */
@NullMarked
package io.fanfold.export;

import org.jspecify.annotations.NullMarked;
