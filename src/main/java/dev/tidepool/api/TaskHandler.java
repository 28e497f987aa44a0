package dev.tidepool.api;

import org.jspecify.annotations.Nullable;

/** The blocking code behind a registered type. */
@FunctionalInterface
public interface TaskHandler {
  /** Runs on a worker thread. For a sender on the bus, the result must be a JSON value. */
  @Nullable Object handle(TaskContext task) throws Throwable;
}
