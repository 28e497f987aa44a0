package dev.tidepool.api.internal;

import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Something for {@code pool.events}. It is small, since recent ones are kept.
 *
 * @param details made only if it is published
 * @param logged whether it is also written to the log
 * @param thrown for the log alone, and so not kept
 */
public record PoolEvent(
    Kind kind,
    String reason,
    Supplier<Map<String, Object>> details,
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
    this(kind, reason, () -> details, kind.warns, null);
  }

  public static PoolEvent taskFailed(String id, String type, Throwable cause, boolean heard) {
    return failure(
        Kind.TASK_FAILED, Failures.describe(cause), cause, !heard, Map.of("id", id, "type", type));
  }

  public static PoolEvent loadFailed(String reason, Throwable cause) {
    return failure(Kind.LOAD_FAILED, reason, cause, true, Map.of());
  }

  /** Its details do not hold the exception, which may be of any size. */
  private static PoolEvent failure(
      Kind kind, String reason, Throwable cause, boolean logged, Map<String, Object> more) {
    Throwable copy = Failures.copy(cause);
    Supplier<Map<String, Object>> details =
        () -> {
          JsonObject json = Failures.toJson(copy, null);
          json.remove("error");
          return json.mergeIn(new JsonObject(more)).getMap();
        };
    return new PoolEvent(kind, reason, details, logged, logged ? Failures.printable(cause) : null);
  }

  public PoolEvent withoutThrown() {
    return thrown == null ? this : new PoolEvent(kind, reason, details, logged, null);
  }
}
