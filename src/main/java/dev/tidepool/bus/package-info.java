/** A pool's addresses on the event bus. Not for users. */
@NullMarked
package dev.tidepool.bus;

import org.jspecify.annotations.NullMarked;
