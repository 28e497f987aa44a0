package dev.tidepool.api;

import dev.tidepool.json.RecordJson;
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
    return RecordJson.write(this);
  }
}
