/**
 * How many tasks should call one downstream at once, and how often they may start. Observations go
 * in, and a limit and its reason come out: no threads, no clock, no Vert.x. Start at {@link
 * dev.tidepool.sizing.Limiter}, or at docs/sizing.md. Times are nanoseconds. Not for users.
 */
@NullMarked
package dev.tidepool.sizing;

import org.jspecify.annotations.NullMarked;
