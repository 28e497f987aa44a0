package dev.tidepool.store;

import dev.tidepool.api.TaskOptions;
import io.vertx.core.json.JsonObject;

/** A task to store. The options may be empty, but not null. */
public record NewTask(String type, JsonObject payload, TaskOptions options) {

  /** A task with its type's defaults. */
  public NewTask(String type, JsonObject payload) {
    this(type, payload, new TaskOptions());
  }
}
