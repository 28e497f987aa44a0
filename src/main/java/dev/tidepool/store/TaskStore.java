package dev.tidepool.store;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.internal.PoolService;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonArray;
import io.vertx.sqlclient.SqlClient;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A pool's durable tasks, which run at least once, on any node that shares the database and has
 * their type. Safe on any thread. Ids are the ones given, or made up; a task whose id is known is
 * not stored again.
 */
public final class TaskStore {
  private final StoreRuntime runtime;

  private TaskStore(StoreRuntime runtime) {
    this.runtime = runtime;
  }

  /**
   * Starts a pool from {@link ThreadPoolManager#create} with a store, whose tables are made or
   * upgraded. The store closes with the pool.
   */
  public static Future<TaskStore> start(ThreadPoolManager pool, StoreOptions options) {
    StoreOptions copy = new StoreOptions(options.toJson());
    PoolService service = pool.service();
    Promise<StoreRuntime> opened = Promise.promise();
    service.attach(
        () -> StoreRuntime.open(service, copy).onSuccess(opened::complete).map(runtime -> runtime));
    return pool.start().map(started -> new TaskStore(opened.future().result()));
  }

  /** Completes with the task's id once it is committed. */
  public Future<String> enqueue(NewTask task) {
    return Future.succeededFuture(task).compose(runtime::enqueue);
  }

  /** Stores all of them or none. */
  public Future<List<String>> enqueue(List<NewTask> tasks) {
    return encode(tasks).compose(runtime::enqueueAll);
  }

  /**
   * Stores them through your connection to the same database, so they commit with your transaction
   * or not at all.
   */
  public Future<List<String>> enqueue(SqlClient connection, List<NewTask> tasks) {
    return encode(tasks).compose(rows -> runtime.intake.insert(connection, rows));
  }

  private Future<List<JsonArray>> encode(List<NewTask> tasks) {
    return Future.succeededFuture(tasks)
        .map(all -> all.stream().map(runtime.intake::encode).toList());
  }

  /** A task that a node has claimed is RUNNING, and a dead one FAILED. */
  public Future<Optional<TaskStatus>> status(String id) {
    return runtime.status(id);
  }

  /**
   * Cancels a task wherever it is, or discards a dead one. Returns false if it has succeeded, was
   * cancelled or is unknown.
   */
  public Future<Boolean> cancel(String id) {
    return runtime.cancel(id);
  }

  /** Up to 100 dead tasks, newest first, from the start or before the one with this id. */
  public Future<List<TaskStatus>> dead(@Nullable String before) {
    return runtime.dead(before);
  }

  /**
   * Gives a dead task its attempts and deadline again. Returns false if no dead task has this id.
   */
  public Future<Boolean> retry(String id) {
    return runtime.retry(id);
  }
}
