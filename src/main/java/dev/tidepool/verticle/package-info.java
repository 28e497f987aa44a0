/** Runs the core on Vert.x: workers, loaders, timers and events. Not for users. */
@NullMarked
package dev.tidepool.verticle;

import org.jspecify.annotations.NullMarked;
