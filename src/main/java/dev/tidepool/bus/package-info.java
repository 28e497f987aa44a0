/** The message format and its addresses. Not for users. */
@NullMarked
package dev.tidepool.bus;

import org.jspecify.annotations.NullMarked;
