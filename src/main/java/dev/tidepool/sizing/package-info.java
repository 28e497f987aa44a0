/** Observations in, a limit and its reason out. No threads, no clock, no Vert.x. Not for users. */
@NullMarked
package dev.tidepool.sizing;

import org.jspecify.annotations.NullMarked;
