/** Code to copy. */
@NullMarked
package dev.tidepool.examples;

import org.jspecify.annotations.NullMarked;
