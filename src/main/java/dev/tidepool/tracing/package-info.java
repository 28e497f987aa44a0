/** OpenTelemetry spans for stored tasks. Needs opentelemetry-api. */
@NullMarked
package dev.tidepool.tracing;

import org.jspecify.annotations.NullMarked;
