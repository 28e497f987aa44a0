package dev.tidepool.util;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Something for {@code pool.events}. It is small, since recent ones are kept.
 *
 * @param logged whether it is also written to the log
 * @param thrown may be of any size: see {@link #small}
 */
public record PoolEvent(
    Kind kind,
    String reason,
    Map<String, Object> details,
    boolean logged,
    @Nullable Throwable thrown) {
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
    UNFIT("unfit", true, true),
    SKIPPED("skipped", false, false),
    DOOMED("doomed", true, true),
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
    this(kind, reason, details, kind.warns, null);
  }

  public static PoolEvent taskFailed(String id, String type, Throwable cause, boolean heard) {
    return new PoolEvent(
        Kind.TASK_FAILED, Failures.describe(cause), Map.of("id", id, "type", type), !heard, cause);
  }

  public static PoolEvent refused(String reason, @Nullable String type, @Nullable String tenant) {
    return new PoolEvent(
        Kind.REJECTED,
        reason,
        type == null
            ? Map.of()
            : tenant == null ? Map.of("type", type) : Map.of("type", type, "tenant", tenant));
  }

  public static PoolEvent loadFailed(String reason, Throwable cause) {
    return new PoolEvent(Kind.LOAD_FAILED, reason, Map.of(), true, cause);
  }

  /** For keeping: with a small copy in place of the exception. */
  public PoolEvent small() {
    return thrown == null
        ? this
        : new PoolEvent(kind, reason, details, logged, Failures.copy(thrown));
  }
}
