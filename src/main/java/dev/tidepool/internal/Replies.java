package dev.tidepool.internal;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Failures;
import io.vertx.core.eventbus.ReplyException;
import io.vertx.core.json.JsonObject;
import java.util.Locale;

/** The bodies and failure codes of replies. */
public final class Replies {

  private Replies() {}

  public static JsonObject accepted(Receipt receipt) {
    return new JsonObject()
        .put("id", receipt.id())
        .put("state", "accepted")
        .put("durable", receipt.durable());
  }

  public static JsonObject status(TaskStatus status) {
    JsonObject json =
        new JsonObject()
            .put("id", status.id())
            .put("state", status.state().name().toLowerCase(Locale.ROOT));
    if (status.failure() != null) {
      json.put("code", code(status)).put("error", error(status));
    } else if (status.state() == TaskStatus.State.SUCCEEDED) {
      json.put("result", status.result());
    }
    if (status.progress() != null) {
      json.put("progress", status.progress().toJson());
    }
    return json.put("attempts", status.attempts())
        .put("waitMs", status.waitMs())
        .put("runMs", status.runMs());
  }

  /** A task that threw gets 500, even if what it threw is another task's {@link PoolException}. */
  public static int code(TaskStatus failed) {
    return failed.reason() == null ? 500 : failed.reason().code();
  }

  public static String error(TaskStatus failed) {
    return Failures.text(requireNonNull(failed.failure()), failed.reason());
  }

  public static String notJson(Throwable cause) {
    return "the task succeeded, but its result is not a JSON value: " + whyNotJson(cause);
  }

  public static String whyNotJson(Throwable cause) {
    return cause instanceof StackOverflowError
        ? "it contains itself"
        : String.valueOf(cause.getMessage());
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
