package dev.tidepool.api;

import io.vertx.core.json.JsonObject;
import org.jspecify.annotations.Nullable;

/**
 * How far a running task has come, as it last said.
 *
 * @param total 0 if that is not known
 */
public record Progress(long done, long total) {
  /** As lookups give it. */
  public JsonObject toJson() {
    return JsonObject.of("done", done, "total", total);
  }

  /** The reverse; null for null. */
  public static @Nullable Progress fromJson(@Nullable JsonObject json) {
    return json == null ? null : new Progress(json.getLong("done"), json.getLong("total"));
  }
}
