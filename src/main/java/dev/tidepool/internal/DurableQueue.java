package dev.tidepool.internal;

import dev.tidepool.api.TaskStatus;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A pool's store, which is optional and so cannot be named here. Safe on any thread. */
public interface DurableQueue {
  /**
   * Completes once the task is committed. The listener hears its outcome only if that is awaited.
   */
  Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener);

  Future<Optional<TaskStatus>> status(String id);

  Future<Boolean> cancel(String id);

  Future<List<TaskStatus>> dead(@Nullable String before);

  Future<JsonObject> answer(TaskQuery query);

  /** The dead tasks that match, grouped by type and error. */
  Future<JsonArray> errors(JsonObject filter);

  Future<Void> setPaused(String type, boolean paused);

  Future<JsonArray> schedules();

  /** Gives the id of the task that it made. */
  Future<String> runSchedule(String name);

  /** Whether the nodes of a cluster can all use it. */
  boolean isShared();

  /** On the pool's context, after its last task. Completes when every outcome is written. */
  Future<?> stop();

  /** On the pool's context, at its end, whether or not {@link #stop} has completed. */
  Future<Void> close();
}
