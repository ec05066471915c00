/** Checks a query against the catalog, and turns it into SQL and a route. It takes no connection. */
@NullMarked
package io.fanfold.query.plan;

import org.jspecify.annotations.NullMarked;
