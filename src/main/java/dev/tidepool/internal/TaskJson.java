package dev.tidepool.internal;

import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Progress;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.api.internal.Failures;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A task as lists and lookups give it, from memory or from the store, and the way back to Java. */
public final class TaskJson {
  /** The most characters of a payload or result that are shown. */
  public static final int LONGEST_SHOWN = 1 << 20;

  /** The same of an error in a list. */
  public static final int LONGEST_LISTED = 300;

  private TaskJson() {}

  /** The error is the last attempt's, which the status has only once the task has failed. */
  public static JsonObject summary(
      TaskStatus status,
      boolean durable,
      @Nullable String key,
      @Nullable String node,
      long createdAt,
      @Nullable Long endedAt,
      @Nullable String error) {
    JsonObject json = Replies.status(status);
    json.remove("result");
    String text = json.getString("error", error);
    return json.put("type", status.type())
        .put("durable", durable)
        .put("key", key)
        .put("node", node)
        .put("createdAt", createdAt)
        .put("endedAt", endedAt)
        .put("error", text == null ? null : Failures.shorten(text, LONGEST_LISTED));
  }

  /** The time is that at which a delay or backoff ends. */
  public static JsonObject waiting(
      PoolService pool, String type, TaskDetails.Cause cause, long dueAt, @Nullable String holder) {
    String text =
        switch (cause) {
          case DELAY -> "it is not due yet";
          case BACKOFF -> "it backs off after a failed attempt";
          case KEY -> "its key is held by an earlier task";
          case PAUSED ->
              pool.types.isPaused(type)
                  ? "its type is paused"
                  : "the pool is paused on node " + pool.node;
          case UNREGISTERED -> "no running node has registered its type";
          case LIMIT ->
              "it waits for its turn"
                  + (pool.types.has(type)
                      ? ": " + limit(pool, type)
                      : " on a node that has its type");
        };
    boolean timed = cause == TaskDetails.Cause.DELAY || cause == TaskDetails.Cause.BACKOFF;
    return JsonObject.of(
        "cause", Check.label(cause), "text", text, "dueAt", timed ? dueAt : null, "holder", holder);
  }

  private static String limit(PoolService pool, String type) {
    PoolStats totals = pool.totals();
    PoolStats.Type own = pool.stats(type);
    if (totals.active() >= totals.maxWorkers()) {
      return "all " + totals.maxWorkers() + " workers are busy";
    }
    return own.active() < own.limit() && Double.isFinite(own.pace())
        ? String.format(Locale.ROOT, "%s may start %.3g a second", type, own.pace())
        : own.conclusion();
  }

  public static String tooLarge(long size) {
    return "(too large to show: " + size + " characters or more)";
  }

  static TaskDetails toDetails(JsonObject json) {
    JsonObject waiting = json.getJsonObject("waiting");
    return new TaskDetails(
        json.getString("id"),
        json.getString("type"),
        Check.constant("state", json.getString("state"), TaskStatus.State.values()),
        json.getBoolean("durable"),
        json.getString("key"),
        json.getString("node"),
        json.getInteger("attempts"),
        Instant.ofEpochMilli(json.getLong("createdAt")),
        time(json, "endedAt"),
        json.getLong("waitMs"),
        json.getLong("runMs"),
        json.getString("error"),
        waiting == null
            ? null
            : new TaskDetails.Wait(
                Check.constant("cause", waiting.getString("cause"), TaskDetails.Cause.values()),
                waiting.getString("text"),
                time(waiting, "dueAt"),
                waiting.getString("holder")),
        Progress.fromJson(json.getJsonObject("progress")),
        json.getValue("payload"),
        json.getValue("options") instanceof JsonObject options ? options : new JsonObject(),
        json.getValue("result"),
        objects(json, "errors")
            .map(
                error ->
                    new TaskDetails.AttemptError(
                        error.getInteger("attempt"),
                        Instant.ofEpochMilli(error.getLong("time")),
                        error.getString("node"),
                        thrown(error),
                        objects(error, "causes").map(TaskJson::thrown).toList()))
            .toList());
  }

  private static TaskDetails.Thrown thrown(JsonObject json) {
    return new TaskDetails.Thrown(json.getString("error"), strings(json, "stack"));
  }

  private static @Nullable Instant time(JsonObject json, String key) {
    return json.getValue(key) == null ? null : Instant.ofEpochMilli(json.getLong(key));
  }

  static Stream<JsonObject> objects(JsonObject json, String key) {
    return json.getJsonArray(key, new JsonArray()).stream().map(JsonObject.class::cast);
  }

  static List<String> strings(JsonObject json, String key) {
    return json.getJsonArray(key, new JsonArray()).stream().map(String::valueOf).toList();
  }
}
