package dev.tidepool.internal;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.internal.Check;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One node's answers to {@code pool.cancel}, {@code pool.status} and {@code pool.control}. Bad ones
 * throw.
 */
public final class Commands {
  private static final List<String> ACTIONS =
      Stream.concat(
              Stream.of(
                  "resize",
                  "pause",
                  "resume",
                  "clear",
                  "stats",
                  "running",
                  "failures",
                  "dead",
                  "schedules",
                  "runSchedule"),
              TaskCommands.ACTIONS.stream())
          .toList();

  private final PoolService pool;

  public Commands(PoolService pool) {
    this.pool = pool;
  }

  Future<JsonObject> cancel(JsonObject body) {
    String id = idOf(body);
    return pool.cancel(id)
        .compose(
            cancelled ->
                cancelled
                    ? Future.succeededFuture(
                        JsonObject.of("id", id, "state", "cancelled", "cancelled", true))
                    : status(body).map(status -> status.put("cancelled", false)));
  }

  Future<JsonObject> status(JsonObject body) {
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
  Future<JsonObject> control(JsonObject body) {
    String action = Check.oneOf("action", body.getValue("action"), ACTIONS);
    Check.onlyKeys(
        body,
        switch (action) {
          case "resize" -> List.of("action", "node", "minWorkers", "maxWorkers");
          case "dead" -> List.of("action", "before");
          case "runSchedule" -> List.of("action", "schedule");
          case "pause", "resume" -> List.of("action", "node", "type");
          default -> List.of("action", "node");
        });
    JsonObject reply = new JsonObject();
    switch (action) {
      case "running" -> {
        return tasks(pool.running().stream().map(RunningTask::toJson).toList());
      }
      case "failures" -> {
        return tasks(pool.runtime.events.recentFailures());
      }
      case "dead" -> {
        String before =
            body.getValue("before") == null ? null : Check.text("before", body.getValue("before"));
        return store()
            .dead(before)
            .compose(
                dead ->
                    tasks(
                        dead.stream()
                            .map(task -> Replies.status(task).put("type", task.type()))
                            .toList()));
      }

      case "schedules" -> {
        return store().schedules().map(all -> JsonObject.of("schedules", all));
      }
      case "runSchedule" -> {
        return store()
            .runSchedule(Check.name("schedule", body.getValue("schedule")))
            .map(id -> JsonObject.of("id", id, "state", "queued"));
      }
      case "resize" -> resize(body.getValue("minWorkers"), body.getValue("maxWorkers"));
      case "pause", "resume" -> {
        if (body.getValue("type") == null) {
          pool.setPaused(action.equals("pause"));
        } else if (body.getValue("node") != null) {
          throw new IllegalArgumentException("a type is paused on all nodes, so leave out node");
        } else {
          return pool.setPaused(Check.name("type", body.getValue("type")), action.equals("pause"))
              .map(done -> pool.stats().toJson());
        }
      }
      case "clear" -> reply.put("cleared", pool.scheduler.clear());
      default -> {}
    }
    return Future.succeededFuture(reply.mergeIn(pool.stats().toJson()));
  }

  /** A command that another node passed on. */
  public Future<JsonObject> forwarded(JsonObject envelope) {
    JsonObject body = envelope.getJsonObject("body");
    return switch (envelope.getString("command")) {
      case "cancel" -> cancel(body);
      case "status" -> status(body);
      case "tasks" ->
          Future.succeededFuture(new MemoryTasks(pool).answer(TaskQuery.fromJson(body)));
      default -> control(body);
    };
  }

  private DurableQueue store() {
    return pool.store().orElseThrow(() -> new IllegalArgumentException("this pool has no store"));
  }

  private static Future<JsonObject> tasks(List<JsonObject> tasks) {
    return Future.succeededFuture(JsonObject.of("tasks", new JsonArray(tasks)));
  }

  private void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    if (minWorkers == null && maxWorkers == null) {
      throw new IllegalArgumentException("resize needs minWorkers, maxWorkers or both");
    }
    pool.scheduler.resize(minWorkers, maxWorkers);
  }

  private static String idOf(JsonObject body) {
    Check.onlyKeys(body, List.of("id"));
    return Check.text("id", body.getValue("id"));
  }
}
