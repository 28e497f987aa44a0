/**
 * The message format, its addresses, and the ports through which adapters reach a pool. Not for
 * users.
 */
@NullMarked
package dev.tidepool.bus;

import org.jspecify.annotations.NullMarked;
