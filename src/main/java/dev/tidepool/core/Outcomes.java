package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.util.Check;
import dev.tidepool.util.Failures;
import org.jspecify.annotations.Nullable;

/** How a failed task is told to someone who cannot be handed its exception, and the way back. */
public final class Outcomes {
  private Outcomes() {}

  /** A task that threw gets 500, even if what it threw is another task's {@link PoolException}. */
  public static int code(TaskStatus failed) {
    return failed.reason() == null ? 500 : failed.reason().code();
  }

  public static String error(TaskStatus failed) {
    return Failures.text(requireNonNull(failed.failure()), failed.reason() != null);
  }

  /** The reverse of {@link #error}. */
  public static Throwable fromText(String text, PoolException.@Nullable Reason reason) {
    return reason == null ? Failures.fromText(text) : new PoolException(reason, text);
  }

  /** The status of a task that the pool failed without running it. */
  public static TaskStatus unrun(String id, String type, PoolException why) {
    return unrun(id, type, 0, 0, why);
  }

  /** The same after earlier attempts elsewhere. Without a failure, it still waits. */
  public static TaskStatus unrun(
      String id, String type, int attempts, long waitMs, @Nullable PoolException why) {
    TaskStatus.State state = why == null ? TaskStatus.State.QUEUED : TaskStatus.State.FAILED;
    return new TaskStatus(
        id, type, state, attempts, waitMs, 0, null, why, why == null ? null : why.reason());
  }

  public static PoolException idTaken(String id, String type) {
    return new PoolException(
        PoolException.Reason.INVALID,
        "id " + Check.show(id) + " belongs to a task of type " + type);
  }

  public static String missedDeadline(long deadlineMs) {
    return "not done within deadlineMs (" + deadlineMs + ")";
  }
}
