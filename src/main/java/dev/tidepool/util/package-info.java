/** Checks, logging and measures that know nothing of a pool. Not for users. */
@NullMarked
package dev.tidepool.util;

import org.jspecify.annotations.NullMarked;
