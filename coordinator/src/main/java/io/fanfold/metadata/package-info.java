/**
 * An ordered, transactional key-value store with two back ends, the layout of its keys, and the change feed.
 *
 * <p>A layer is a class of static methods that take a transaction and never open one, so that one retry loop commits
 * several layers together or not at all.
 */
@NullMarked
package io.fanfold.metadata;

import org.jspecify.annotations.NullMarked;
