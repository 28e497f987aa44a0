/** Finds and repairs tasks in the store and in the memory of every node. Not for users. */
@NullMarked
package dev.tidepool.catalog;

import org.jspecify.annotations.NullMarked;
