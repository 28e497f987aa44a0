package dev.tidepool.store;

import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypedTask;
import io.vertx.core.json.JsonObject;

/** A task to store. The options may be empty, but not null. */
public record NewTask(String type, JsonObject payload, TaskOptions options) {

  /** A task with its type's defaults. */
  public NewTask(String type, JsonObject payload) {
    this(type, payload, new TaskOptions());
  }

  /** A task of a typed type, with its defaults. */
  public static <P> NewTask of(TypedTask<P, ?> type, P payload) {
    return of(type, payload, new TaskOptions());
  }

  /** The same under these options. Throws for a payload that the type would not read back. */
  public static <P> NewTask of(TypedTask<P, ?> type, P payload, TaskOptions options) {
    JsonObject json = type.toJson(payload);
    type.payload(json);
    return new NewTask(type.name(), json, options);
  }
}
