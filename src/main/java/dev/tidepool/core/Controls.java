package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A job's options, fixed when it is made, and the state that they need, owned by the pool's lock.
 */
public final class Controls {
  static final long NEVER = Long.MAX_VALUE;

  final @Nullable Lane lane;
  final String id;
  final boolean idGiven;
  final @Nullable String key;
  final int priority;
  final long delayMs;

  /** 0 for none. */
  final long timeoutMs;

  final long deadlineMs;
  final int maxAttempts;
  final long backoffMs;
  final long maxBackoffMs;

  /** Whether a store keeps this job. It then waits out a backoff there, and outlives the pool. */
  boolean stored;

  /** For a stored job that was handed back: how long until it may run again. */
  long retryInMs;

  int attempts;
  long acceptedAt;
  long firstStartedAt = NEVER;
  long runNanos;
  long notBefore;
  long deadlineAt = NEVER;
  long timeoutAt = NEVER;
  @Nullable Worker worker;
  @Nullable Throwable lastFailure;
  @Nullable TaskStatus finalStatus;

  /** The job that this one joined by id, and those that joined this one. */
  @Nullable Job joined;

  @Nullable List<Job> joiners;

  /** The place in the {@link TimerHeap}, or -1. */
  int timerIndex = -1;

  /** A null lane is the default one. */
  public Controls(TaskOptions options, @Nullable Lane lane) {
    this.lane = lane;
    String given = options.getId();
    idGiven = given != null;
    id = given != null ? given : Job.newId();
    key = options.getKey();
    priority = Objects.requireNonNullElse(options.getPriority(), 0);
    delayMs = Objects.requireNonNullElse(options.getDelayMs(), 0L);
    timeoutMs = Objects.requireNonNullElse(options.getTimeoutMs(), 0L);
    deadlineMs = Objects.requireNonNullElse(options.getDeadlineMs(), 0L);
    maxAttempts = Objects.requireNonNullElse(options.getMaxAttempts(), 1);
    backoffMs = Objects.requireNonNullElse(options.getBackoffMs(), TaskOptions.DEFAULT_BACKOFF_MS);
    maxBackoffMs =
        Objects.requireNonNullElse(
            options.getMaxBackoffMs(), Math.max(backoffMs, TaskOptions.DEFAULT_MAX_BACKOFF_MS));
  }

  /** Marks a job as claimed from a store, after that many attempts. */
  public Controls stored(int earlierAttempts) {
    stored = true;
    attempts = earlierAttempts;
    return this;
  }

  public boolean isDelayed() {
    return delayMs > 0;
  }

  /** The time that many milliseconds from now; for 0, never. */
  static long after(long now, long millis) {
    return millis == 0 ? NEVER : now + MILLISECONDS.toNanos(millis);
  }
}
