/** The HTTP API and the dashboard. Needs vertx-web, and for the dashboard the uPlot WebJar. */
@NullMarked
package dev.tidepool.web;

import org.jspecify.annotations.NullMarked;
