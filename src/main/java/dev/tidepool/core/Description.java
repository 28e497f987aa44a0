package dev.tidepool.core;

import dev.tidepool.api.TaskDetails;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.json.RecordJson;
import dev.tidepool.util.Failures;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a place knows of a task beside its {@link TaskStatus}. Memory and the store each fill this
 * in, so that the rest is told alike.
 *
 * @param changedAt when it ended, if it has
 * @param isHeld whether a worker or a node still has it
 * @param lastError of an attempt that was retried
 */
public record Description(
    TaskStatus status,
    boolean durable,
    @Nullable String key,
    @Nullable String node,
    int crashes,
    Instant createdAt,
    Instant changedAt,
    boolean isHeld,
    boolean isStuck,
    @Nullable String lastError,
    TaskDetails.@Nullable Wait waiting) {

  /** Without the parts that may be large. */
  public TaskDetails forList() {
    String error = error();
    return details(
        error == null ? null : Failures.shorten(error, Query.LONGEST_LISTED),
        null,
        new JsonObject(),
        null,
        List.of());
  }

  /** The errors are as {@link Failures#ofAttempt} makes them. */
  public TaskDetails whole(
      @Nullable Object payload,
      JsonObject options,
      @Nullable Object result,
      List<JsonObject> errors) {
    return details(error(), payload, options, result, errors);
  }

  private @Nullable String error() {
    return status.failure() == null ? lastError : Outcomes.error(status);
  }

  private TaskDetails details(
      @Nullable String error,
      @Nullable Object payload,
      JsonObject options,
      @Nullable Object result,
      List<JsonObject> errors) {
    return new TaskDetails(
        status.id(),
        status.type(),
        status.state(),
        durable,
        key,
        node,
        status.attempts(),
        crashes,
        createdAt,
        status.hasEnded() ? changedAt : null,
        status.hasEnded() && isHeld,
        isStuck,
        status.waitMs(),
        status.runMs(),
        status.failure() == null ? null : Outcomes.code(status),
        error,
        waiting,
        status.progress(),
        payload,
        options,
        result,
        errors.stream()
            .map(
                json ->
                    RecordJson.read(
                        json.copy().put("thrown", json), TaskDetails.AttemptError.class))
            .toList());
  }
}
