/** The front door: {@link dev.tidepool.ThreadPoolManager} wires a pool together. */
@NullMarked
package dev.tidepool;

import org.jspecify.annotations.NullMarked;
