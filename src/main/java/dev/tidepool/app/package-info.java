/** The commands of the runnable jar. */
@NullMarked
package dev.tidepool.app;

import org.jspecify.annotations.NullMarked;
