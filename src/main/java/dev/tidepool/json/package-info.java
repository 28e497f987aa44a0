/** Turns records into JSON and back, and weighs JSON without writing it. */
@NullMarked
package dev.tidepool.json;

import org.jspecify.annotations.NullMarked;
