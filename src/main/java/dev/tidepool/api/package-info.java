/** Contracts, options and values that users of a pool name. */
@NullMarked
package dev.tidepool.api;

import org.jspecify.annotations.NullMarked;
