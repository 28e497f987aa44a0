package dev.tidepool.api;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;

/**
 * A task whose body is on a worker.
 *
 * @param stack the top of the worker's stack if the task is stuck, else empty
 */
public record RunningTask(
    String id,
    String type,
    int attempt,
    long runMs,
    String thread,
    boolean stuck,
    List<String> stack) {

  /** As the HTTP API and the {@code stuck} event give it. */
  public JsonObject toJson() {
    return new JsonObject()
        .put("id", id)
        .put("type", type)
        .put("attempt", attempt)
        .put("runMs", runMs)
        .put("thread", thread)
        .put("stuck", stuck)
        .put("stack", new JsonArray(List.copyOf(stack)));
  }
}
