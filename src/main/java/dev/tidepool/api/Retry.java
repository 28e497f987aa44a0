package dev.tidepool.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Thrown by a task to steer its retries. If no attempt follows, the sender gets the cause. */
public final class Retry extends RuntimeException {
  private final @Nullable Duration delay;

  private Retry(@Nullable Duration delay, Throwable cause) {
    super(null, requireNonNull(cause, "cause"), false, false);
    this.delay = delay;
  }

  /** Fails the task now, whatever attempts it has left. */
  public static Retry never(Throwable cause) {
    return new Retry(null, cause);
  }

  /** Waits this long instead of the backoff, if {@code maxAttempts} allows another attempt. */
  public static Retry after(Duration delay, Throwable cause) {
    return new Retry(requireNonNull(delay, "delay"), cause);
  }

  /** How long to wait; null for never. */
  public @Nullable Duration delay() {
    return delay;
  }
}
