package dev.tidepool.bus;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.internal.Check;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answers to {@code pool.cancel}, {@code pool.status} and {@code pool.control}. Bad ones throw.
 */
public final class Commands {
  private static final List<String> ACTIONS =
      List.of("resize", "pause", "resume", "clear", "stats");

  private final PoolPort pool;

  public Commands(PoolPort pool) {
    this.pool = pool;
  }

  public JsonObject cancel(JsonObject body) {
    String id = idOf(body);
    if (pool.cancel(id)) {
      return new JsonObject().put("id", id).put("state", "cancelled").put("cancelled", true);
    }
    return status(body).put("cancelled", false);
  }

  public JsonObject status(JsonObject body) {
    String id = idOf(body);
    return Replies.status(
        pool.status(id)
            .orElseThrow(
                () ->
                    new PoolException(
                        PoolException.Reason.UNKNOWN_ID,
                        "no task with id " + Check.show(id) + " is known")));
  }

  /** Answers with the pool's stats after the action. */
  public JsonObject control(JsonObject body) {
    String action = Check.oneOf("action", body.getValue("action"), ACTIONS);
    allowOnly(
        body,
        action.equals("resize")
            ? List.of("action", "minWorkers", "maxWorkers")
            : List.of("action"));
    JsonObject reply = new JsonObject();
    switch (action) {
      case "resize" -> resize(body.getValue("minWorkers"), body.getValue("maxWorkers"));
      case "pause", "resume" -> pool.setPaused(action.equals("pause"));
      case "clear" -> reply.put("cleared", pool.clear());
      default -> {}
    }
    return reply.mergeIn(pool.stats().toJson());
  }

  private void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    if (minWorkers == null && maxWorkers == null) {
      throw new IllegalArgumentException("resize needs minWorkers, maxWorkers or both");
    }
    pool.resize(minWorkers, maxWorkers);
  }

  private static String idOf(JsonObject body) {
    allowOnly(body, List.of("id"));
    return Check.text("id", body.getValue("id"));
  }

  private static void allowOnly(JsonObject body, List<String> keys) {
    for (String key : body.fieldNames()) {
      if (!keys.contains(key)) {
        throw Check.unknownKey(key, keys);
      }
    }
  }
}
