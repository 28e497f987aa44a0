package dev.tidepool.internal;

import dev.tidepool.api.TaskAction;
import dev.tidepool.api.TaskFilter;
import dev.tidepool.api.internal.Check;
import io.vertx.core.json.JsonObject;

/**
 * One question to one place that has tasks: the store, or a node's memory. Each answers with JSON,
 * so that a question can cross the cluster.
 *
 * @param position where that place's last answer ended; empty at first
 */
public record TaskQuery(
    Kind kind, JsonObject filter, JsonObject position, int limit, TaskAction action) {
  public enum Kind {
    /** Answered by {@code tasks}, newest first, each with the {@code position} after it. */
    LIST,
    /** The same, for one id and with all its details. */
    SHOW,
    /** By a count for each state. */
    COUNT,
    /**
     * By the {@code count} that the action would change, and the {@code position} to start from.
     */
    PREPARE,
    /** By how many one batch has {@code changed}, and a {@code position} unless it was the last. */
    APPLY
  }

  static TaskQuery of(Kind kind, TaskFilter filter) {
    return new TaskQuery(kind, filter.toJson(), new JsonObject(), 1, TaskAction.CANCEL);
  }

  TaskQuery from(JsonObject start, int most) {
    return new TaskQuery(kind, filter, start, most, action);
  }

  TaskQuery doing(TaskAction what) {
    return new TaskQuery(kind, filter, position, limit, what);
  }

  /** A number of the position, which has been through a user's hands. */
  public long number(String key, long otherwise) {
    return Check.whole(
        "page or confirm", position.getValue(key, otherwise), Long.MIN_VALUE, Long.MAX_VALUE);
  }

  JsonObject toJson() {
    return JsonObject.of(
        "kind",
        kind.name(),
        "filter",
        filter,
        "position",
        position,
        "limit",
        limit,
        "action",
        action.name());
  }

  static TaskQuery fromJson(JsonObject json) {
    return new TaskQuery(
        Kind.valueOf(json.getString("kind")),
        json.getJsonObject("filter"),
        json.getJsonObject("position"),
        json.getInteger("limit"),
        TaskAction.valueOf(json.getString("action")));
  }
}
