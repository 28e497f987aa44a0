package dev.tidepool.bus;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.core.Outcomes;
import dev.tidepool.json.RecordJson;
import dev.tidepool.pool.Receipt;
import dev.tidepool.util.Check;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The bodies and failure codes of replies. */
public final class Replies {
  private Replies() {}

  public static JsonObject accepted(Receipt receipt) {
    JsonObject json =
        JsonObject.of("id", receipt.id(), "state", "accepted", "durable", receipt.durable());
    return receipt.joined() ? json.put("joined", true) : json;
  }

  public static JsonObject status(TaskStatus status) {
    boolean failed = status.failure() != null;
    return status(
        status, failed ? Outcomes.code(status) : null, failed ? Outcomes.error(status) : null);
  }

  static JsonObject status(TaskDetails task) {
    return status(
        new TaskStatus(
            task.id(),
            task.type(),
            task.state(),
            task.attempts(),
            task.waitMs(),
            task.runMs(),
            task.result(),
            null,
            null,
            task.progress()),
        task.code(),
        task.error());
  }

  private static JsonObject status(
      TaskStatus status, @Nullable Integer code, @Nullable String error) {
    JsonObject json = JsonObject.of("id", status.id(), "state", Check.label(status.state()));
    if (code != null) {
      json.put("code", code).put("error", error);
    } else if (status.state() == TaskStatus.State.SUCCEEDED) {
      json.put("result", status.result());
    }
    if (status.progress() != null) {
      json.put("progress", RecordJson.write(status.progress()));
    }
    return json.put("attempts", status.attempts())
        .put("waitMs", status.waitMs())
        .put("runMs", status.runMs());
  }

  /** An attempt's own error and stack stand beside its causes, as they do in events. */
  static JsonObject details(TaskDetails task) {
    JsonObject json = RecordJson.write(task);
    for (Object each : json.getJsonArray("errors")) {
      JsonObject error = (JsonObject) each;
      error.mergeIn((JsonObject) error.remove("thrown"));
    }
    return json;
  }

  static JsonObject page(Tasks.Page page) {
    JsonObject json = RecordJson.write(page);
    json.getJsonArray("tasks")
        .forEach(
            task ->
                List.of("payload", "options", "result", "errors")
                    .forEach(((JsonObject) task)::remove));
    return json;
  }

  static PoolException unknownTask(String id) {
    return new PoolException(
        PoolException.Reason.UNKNOWN_ID, "no task with id " + Check.show(id) + " is known");
  }

  /** The code for a request that threw. */
  public static int code(Throwable refusal) {
    if (refusal instanceof PoolException pool) {
      return pool.reason().code();
    } else if (refusal instanceof ReplyException remote) {
      return remote.failureCode() > 0 ? remote.failureCode() : 503;
    }
    return refusal instanceof IllegalArgumentException ? 400 : 500;
  }
}
