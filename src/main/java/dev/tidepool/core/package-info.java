/** The states of tasks and workers, on an injected clock, with no Vert.x runtime. Not for users. */
@NullMarked
package dev.tidepool.core;

import org.jspecify.annotations.NullMarked;
