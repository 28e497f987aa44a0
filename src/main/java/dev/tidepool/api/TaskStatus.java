package dev.tidepool.api;

import org.jspecify.annotations.Nullable;

/**
 * Where a task stands.
 *
 * @param waitMs from acceptance to the first start
 * @param runMs the time on a worker, over all attempts
 * @param reason set if the pool ended the task, or has dropped its result; otherwise null
 * @param progress null unless its last attempt reported any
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
    PoolException.@Nullable Reason reason,
    @Nullable Progress progress) {

  /** Without progress. */
  public TaskStatus(
      String id,
      String type,
      State state,
      int attempts,
      long waitMs,
      long runMs,
      @Nullable Object result,
      @Nullable Throwable failure,
      PoolException.@Nullable Reason reason) {
    this(id, type, state, attempts, waitMs, runMs, result, failure, reason, null);
  }

  /** Whether it has its outcome. */
  public boolean hasEnded() {
    return state != State.QUEUED && state != State.RUNNING;
  }

  /** The first two may alternate while a task retries; the others are final. */
  public enum State {

    /** Waits for a worker, its key, a delay or its next attempt. */
    QUEUED,

    /** On a worker or, if durable, claimed by a node. */
    RUNNING,

    /** Returned a result. */
    SUCCEEDED,

    /** Threw, or was failed by the pool, and will not be tried again. */
    FAILED,

    /** Cancelled, removed or cleared. */
    CANCELLED
  }
}
