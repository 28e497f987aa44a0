package dev.tidepool.bus;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.internal.Check;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answers to {@code pool.cancel}, {@code pool.status} and {@code pool.control}. Bad ones throw.
 */
public final class Commands {
  private static final List<String> ACTIONS =
      List.of("resize", "pause", "resume", "clear", "stats", "running", "failures");

  private final PoolPort pool;

  public Commands(PoolPort pool) {
    this.pool = pool;
  }

  public Future<JsonObject> cancel(JsonObject body) {
    String id = idOf(body);
    return pool.cancel(id)
        .compose(
            cancelled ->
                cancelled
                    ? Future.succeededFuture(
                        JsonObject.of("id", id, "state", "cancelled", "cancelled", true))
                    : status(body).map(status -> status.put("cancelled", false)));
  }

  public Future<JsonObject> status(JsonObject body) {
    String id = idOf(body);
    return pool.status(id)
        .map(
            known ->
                Replies.status(
                    known.orElseThrow(
                        () ->
                            new PoolException(
                                PoolException.Reason.UNKNOWN_ID,
                                "no task with id " + Check.show(id) + " is known"))));
  }

  /**
   * Answers with a list of tasks if one is asked for, and otherwise with the stats after the
   * action.
   */
  public Future<JsonObject> control(JsonObject body) {
    String action = Check.oneOf("action", body.getValue("action"), ACTIONS);
    Check.onlyKeys(
        body,
        action.equals("resize")
            ? List.of("action", "minWorkers", "maxWorkers")
            : List.of("action"));
    JsonObject reply = new JsonObject();
    switch (action) {
      case "running" -> {
        return tasks(pool.running().stream().map(RunningTask::toJson).toList());
      }
      case "failures" -> {
        return tasks(pool.failures());
      }
      case "resize" -> resize(body.getValue("minWorkers"), body.getValue("maxWorkers"));
      case "pause", "resume" -> pool.setPaused(action.equals("pause"));
      case "clear" -> reply.put("cleared", pool.clear());
      default -> {}
    }
    return Future.succeededFuture(reply.mergeIn(pool.stats().toJson()));
  }

  private static Future<JsonObject> tasks(List<JsonObject> tasks) {
    return Future.succeededFuture(JsonObject.of("tasks", new JsonArray(tasks)));
  }

  private void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    if (minWorkers == null && maxWorkers == null) {
      throw new IllegalArgumentException("resize needs minWorkers, maxWorkers or both");
    }
    pool.resize(minWorkers, maxWorkers);
  }

  private static String idOf(JsonObject body) {
    Check.onlyKeys(body, List.of("id"));
    return Check.text("id", body.getValue("id"));
  }
}
