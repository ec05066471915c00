/** The HTTP API: who may call what, requests into queries and writes, and their results into answers. */
@NullMarked
package io.fanfold.http;

import org.jspecify.annotations.NullMarked;
