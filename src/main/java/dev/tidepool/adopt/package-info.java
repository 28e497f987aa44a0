/** For an application that runs under the agent, and wants its pool. */
@NullMarked
package dev.tidepool.adopt;

import org.jspecify.annotations.NullMarked;
