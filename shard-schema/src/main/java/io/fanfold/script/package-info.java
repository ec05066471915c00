/** Migration scripts as text: their tokens and statements, their order, and the record of those that have run. */
@NullMarked
package io.fanfold.script;

import org.jspecify.annotations.NullMarked;
