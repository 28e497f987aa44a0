package dev.tidepool.api;

import org.jspecify.annotations.Nullable;

/**
 * Where a task stands.
 *
 * @param waitMs from acceptance to the first start
 * @param runMs the time on a worker, over all attempts
 * @param reason set if the pool ended the task; null if it succeeded or threw
 */
public record TaskStatus(
    String id,
    String type,
    State state,
    int attempts,
    long waitMs,
    long runMs,
    @Nullable Object result,
    @Nullable Throwable failure,
    PoolException.@Nullable Reason reason) {

  /** The first two may alternate while a task retries; the others are final. */
  public enum State {
    QUEUED,
    RUNNING,
    SUCCEEDED,
    FAILED,
    CANCELLED
  }
}
