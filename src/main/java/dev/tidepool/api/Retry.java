package dev.tidepool.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Thrown by a task to steer its retries. If no attempt follows, the sender gets the cause. */
public final class Retry extends RuntimeException {
  private final @Nullable Duration delay;

  private final boolean throttled;

  private Retry(@Nullable Duration delay, boolean throttled, Throwable cause) {
    super(null, requireNonNull(cause, "cause"), false, false);
    this.delay = delay;
    this.throttled = throttled;
  }

  /** Fails the task now, whatever attempts it has left. */
  public static Retry never(Throwable cause) {
    return new Retry(null, false, cause);
  }

  /** Waits this long instead of the backoff, if {@code maxAttempts} allows another attempt. */
  public static Retry after(Duration delay, Throwable cause) {
    return new Retry(requireNonNull(delay, "delay"), false, cause);
  }

  /**
   * Says that the downstream asked for less, as with a 429. No task starts on it for that long, and
   * the pool learns the rate or concurrency that is allowed. The task is tried again without using
   * up an attempt, until it has been throttled 20 times and for ten minutes. If it is throttled
   * again while others get through, it waits alone.
   */
  public static Retry throttled(Duration pause, Throwable cause) {
    return new Retry(requireNonNull(pause, "pause"), true, cause);
  }

  /** Whether this came from {@link #throttled}. */
  public boolean isThrottled() {
    return throttled;
  }

  /** How long to wait; null for never. */
  public @Nullable Duration delay() {
    return delay;
  }
}
