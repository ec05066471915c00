/** Real database servers on loopback: one fixture for {@code demo}, {@code local}, tests and benchmarks. */
@NullMarked
package io.fanfold.local;

import org.jspecify.annotations.NullMarked;
