package dev.tidepool.api.internal;

import java.util.Map;
import java.util.function.Supplier;

/**
 * Something for {@code pool.events}. It is small, since recent ones are kept.
 *
 * @param details made only if it is published
 * @param logged whether it is also written to the log
 */
public record PoolEvent(
    Kind kind, String reason, Supplier<Map<String, Object>> details, boolean logged) {
  private static final int LONGEST_REASON = 2_000;

  /** Kinds that can flood are coalesced; a warning is always logged. */
  public enum Kind {
    GREW("grew", true, false),
    SHRANK("shrank", true, false),
    LIMIT_CHANGED("limit changed", false, false),
    LOADED("loaded", true, false),
    LOAD_FAILED("load failed", true, true),
    REJECTED("rejected", true, false),
    TASK_FAILED("task failed", true, false),
    START_FAILED("start failed", true, true),
    LOST("lost", true, true),
    EXPIRED("expired", false, true),
    STUCK("stuck", false, true),
    STARVED("starved", false, true),
    CLOSED("closed", false, false);

    public final String label;
    public final boolean floods;
    final boolean warns;

    Kind(String label, boolean floods, boolean warns) {
      this.label = label;
      this.floods = floods;
      this.warns = warns;
    }
  }

  public PoolEvent {
    reason = Failures.shorten(reason, LONGEST_REASON);
  }

  public PoolEvent(Kind kind, String reason, Map<String, Object> details) {
    this(kind, reason, () -> details, kind.warns);
  }

  /** It holds neither the task nor its exception, which may be of any size. */
  public static PoolEvent taskFailed(String id, String type, Throwable cause, boolean heard) {
    StackTraceElement[] stack = Failures.stackOf(cause);
    return new PoolEvent(
        Kind.TASK_FAILED,
        Failures.describe(cause),
        () -> Map.of("id", id, "type", type, "stack", Failures.frames(stack)),
        !heard);
  }
}
