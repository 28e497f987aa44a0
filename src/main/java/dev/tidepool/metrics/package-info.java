/** Micrometer meters for a pool. Needs vertx-micrometer-metrics. */
@NullMarked
package dev.tidepool.metrics;

import org.jspecify.annotations.NullMarked;
