package dev.tidepool.core;

import dev.tidepool.api.internal.Check;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Something for {@code pool.events}. The texts are made only if it is published, and not under the
 * pool's lock.
 */
public record PoolEvent(Kind kind, Supplier<String> reason, Supplier<Map<String, Object>> details) {
  /** Kinds that can flood are coalesced; a warning is logged too. */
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
    public final boolean warns;

    Kind(String label, boolean floods, boolean warns) {
      this.label = label;
      this.floods = floods;
      this.warns = warns;
    }
  }

  public PoolEvent(Kind kind, String reason, Map<String, Object> details) {
    this(kind, () -> reason, () -> details);
  }

  static PoolEvent failure(Job job, Throwable cause) {
    // Not the job itself: recent failures are kept, and its payload must not be.
    String id = job.id();
    String type = job.type();
    return new PoolEvent(
        Kind.TASK_FAILED,
        () -> Check.describe(cause),
        () -> Map.of("id", id, "type", type, "stack", frames(cause.getStackTrace())));
  }

  /** The top of a stack, as text. */
  public static List<String> frames(StackTraceElement[] stack) {
    return Arrays.stream(stack).limit(24).map(StackTraceElement::toString).toList();
  }
}
