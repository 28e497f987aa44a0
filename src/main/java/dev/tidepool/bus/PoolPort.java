package dev.tidepool.bus;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the bus needs from a pool. */
public interface PoolPort {
  /** Hears a task's outcome, on any thread. */
  @FunctionalInterface
  interface Listener {
    void onOutcome(TaskStatus status);
  }

  /**
   * Submits a task of a registered type, and returns its id.
   *
   * @param listener null if nobody waits for the outcome
   * @throws PoolException if the task is refused, which the pool has then counted
   */
  String submit(JsonObject payload, TaskOptions options, @Nullable Listener listener);

  /** The same for an object. */
  String submit(ITask task, @Nullable Listener listener);

  /** Counts and publishes a submission that was malformed. */
  void reject(String reason);

  /** Logs a refusal that has nobody to tell. */
  void logUnheard(String reason);

  boolean cancel(String id);

  Optional<TaskStatus> status(String id);

  /** Null keeps a bound. */
  void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers);

  void setPaused(boolean paused);

  int clear();

  PoolStats stats();
}
