/** Obeys a downstream that turns calls away, or fails them. */
@NullMarked
package dev.tidepool.sizing.pushback;

import org.jspecify.annotations.NullMarked;
