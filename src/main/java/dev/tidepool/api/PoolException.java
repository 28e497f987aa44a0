package dev.tidepool.api;

import org.jspecify.annotations.Nullable;

/** A failure that the pool caused. A task's own exception is never wrapped in one. */
public final class PoolException extends RuntimeException {
  /** Why the pool failed a task or a request. */
  public enum Reason {
    /** The request was malformed or contradicts an earlier one. */
    INVALID(400),

    /** The type is not registered, or has no handler. */
    UNKNOWN_TYPE(404),

    /** No task has this id, or it was forgotten. */
    UNKNOWN_ID(404),
    /** Cancelled, removed or cleared. */
    CANCELLED(409),
    /** The task succeeded earlier and was not run again, but its result was too large to keep. */
    RESULT_GONE(410),
    /**
     * The queue is full, or so long that the task would miss its deadline. It was not accepted, and
     * may be sent again.
     */
    QUEUE_FULL(429),
    /** The pool is closing, closed or not started. */
    CLOSED(503),
    /** The store could not be reached, so it is unknown whether it did what was asked. */
    STORE_UNAVAILABLE(503),
    /** A durable task was running each time its node died. */
    CRASHED(500),
    /** The last attempt ran longer than {@code timeoutMs}. */
    TIMEOUT(504),
    /** The task was not done within {@code deadlineMs}, or had too little of it left to start. */
    DEADLINE(504);

    private final int code;

    Reason(int code) {
      this.code = code;
    }

    /** The failure code on the event bus, which is also the matching HTTP status. */
    public int code() {
      return code;
    }
  }

  private final Reason reason;

  /** A failure without a cause. */
  public PoolException(Reason reason, String message) {
    this(reason, message, null);
  }

  /** The cause, if any, is why the attempt before this failure went wrong. */
  public PoolException(Reason reason, String message, @Nullable Throwable cause) {
    // No stack: it would show the pool's insides, and refusing a flood must be cheap.
    super(message, cause, false, false);
    this.reason = reason;
  }

  /** What to branch on; the message is for people. */
  public Reason reason() {
    return reason;
  }
}
