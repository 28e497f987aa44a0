package dev.tidepool.api;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A task whose body is on a worker.
 *
 * @param stack the top of the worker's stack if the task is stuck, else empty
 * @param progress null unless it has reported any
 */
public record RunningTask(
    String id,
    String type,
    int attempt,
    long runMs,
    String thread,
    boolean stuck,
    List<String> stack,
    @Nullable Progress progress) {

  /** As the HTTP API and the {@code stuck} event give it. */
  public JsonObject toJson() {
    return new JsonObject()
        .put("id", id)
        .put("type", type)
        .put("attempt", attempt)
        .put("runMs", runMs)
        .put("thread", thread)
        .put("stuck", stuck)
        .put("progress", progress == null ? null : progress.toJson())
        .put("stack", new JsonArray(List.copyOf(stack)));
  }
}
