/**
 * The agent, which covers an application's unchanged {@code executeBlocking}. It is in the agent's
 * jar and the runnable one, and not in the library. Start at {@link
 * dev.tidepool.agent.WorkerPoolFactory}.
 */
@NullMarked
package dev.tidepool.agent;

import org.jspecify.annotations.NullMarked;
