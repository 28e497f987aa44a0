package dev.tidepool.bus;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskStatus;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the bus and the HTTP API need from a pool. */
public interface PoolPort {
  /** Hears a task's outcome, on any thread. */
  @FunctionalInterface
  interface Listener {
    void onOutcome(TaskStatus status);
  }

  /** An accepted task. */
  record Receipt(String id, boolean durable) {}

  static PoolPort of(Adaptable pool) {
    return pool.port();
  }

  /**
   * Submits a task of a registered type. A refusal fails the future, and has been counted.
   *
   * @param listener hears the outcome, unless the task is durable and its result is not awaited
   */
  Future<Receipt> submit(Submission submission, Listener listener);

  /** The same for an object. */
  Future<Receipt> submit(ITask task, boolean awaitsResult, Listener listener);

  /** Counts and publishes a submission that was malformed. */
  void reject(String reason);

  /** Logs a refusal that has nobody to tell. */
  void logUnheard(String reason);

  Future<Boolean> cancel(String id);

  Future<Optional<TaskStatus>> status(String id);

  List<RunningTask> running();

  /** The latest {@code task failed} events, newest first and not coalesced. */
  List<JsonObject> failures();

  /** Null keeps a bound. */
  void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers);

  void setPaused(boolean paused);

  int clear();

  PoolStats stats();

  /** Empty if the pool has no store. */
  Optional<DurableQueue> store();

  Vertx vertx();

  String node();

  /** The other nodes of the cluster, whether or not they run this pool. */
  List<String> otherNodes();
}
