/**
 * The scheduler: the states of tasks and workers, on an injected clock, with no Vert.x runtime.
 * Start at {@link dev.tidepool.core.Scheduler}. Its lock owns every other class here, unless that
 * says otherwise. Times are nanoseconds since the scheduler was made. Not for users.
 */
@NullMarked
package dev.tidepool.core;

import org.jspecify.annotations.NullMarked;
