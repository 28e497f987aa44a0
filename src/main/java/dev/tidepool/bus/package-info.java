/** A pool's messages, on the event bus and over HTTP. Not for users. */
@NullMarked
package dev.tidepool.bus;

import org.jspecify.annotations.NullMarked;
