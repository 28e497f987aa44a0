package dev.tidepool.store;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Jdbc;
import dev.tidepool.store.db.Reactive;
import io.vertx.core.Future;
import io.vertx.sqlclient.SqlClient;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A pool's durable tasks, which run at least once, on any node that shares the database and has
 * their type. Safe on any thread. Ids are the ones given, or made up; a task whose id is known is
 * not stored again, unless the earlier one was cancelled. {@code put} is {@code enqueue} with an
 * answer that tells which it was.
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
    StoreOptions copy = options.copy();
    Pool parts = Pool.of(pool);
    parts.supervision.attachStore(copy.toJson(), () -> StoreRuntime.open(parts, copy));
    return pool.start().map(started -> new TaskStore((StoreRuntime) parts.store().orElseThrow()));
  }

  /** Completes with the task's id once it is committed. */
  public Future<String> enqueue(NewTask task) {
    return put(task).map(Enqueued::id);
  }

  /** Stores all of them or none. */
  public Future<List<String>> enqueue(List<NewTask> tasks) {
    return put(tasks).map(TaskStore::ids);
  }

  /**
   * Stores them through your connection to the same database, so they commit with your transaction
   * or not at all.
   */
  public Future<List<String>> enqueue(SqlClient connection, List<NewTask> tasks) {
    return put(connection, tasks).map(TaskStore::ids);
  }

  /**
   * The same through JDBC. It blocks, and neither commits nor closes the connection.
   *
   * @throws IllegalArgumentException for an id, key or payload that cannot be stored
   * @throws dev.tidepool.api.PoolException for an id of another type, or more than {@code
   *     queueBytes}
   */
  public List<String> enqueue(Connection connection, List<NewTask> tasks) throws SQLException {
    return ids(put(connection, tasks));
  }

  private static List<String> ids(List<Enqueued> tasks) {
    return tasks.stream().map(Enqueued::id).toList();
  }

  /** As {@link #enqueue(NewTask)}. */
  public Future<Enqueued> put(NewTask task) {
    return put(Collections.singletonList(task)).map(all -> all.get(0));
  }

  /** As {@link #enqueue(List)}. */
  public Future<List<Enqueued>> put(List<NewTask> tasks) {
    return Future.succeededFuture(tasks).compose(runtime::enqueue);
  }

  /** As {@link #enqueue(SqlClient, List)}. */
  public Future<List<Enqueued>> put(SqlClient connection, List<NewTask> tasks) {
    return Future.succeededFuture(tasks)
        .compose(
            all -> runtime.enqueue(statement -> Reactive.run(connection, statement), false, all));
  }

  /** As {@link #enqueue(Connection, List)}. */
  public List<Enqueued> put(Connection connection, List<NewTask> tasks) throws SQLException {
    Future<List<Enqueued>> stored =
        runtime.enqueue(
            statement -> {
              try {
                return Future.succeededFuture(Jdbc.run(connection, statement));
              } catch (SQLException refused) {
                return Future.failedFuture(refused);
              }
            },
            true,
            tasks);
    // Each step has run on this thread, so the future is complete.
    if (stored.cause() instanceof SQLException refused) {
      throw refused;
    } else if (stored.cause() instanceof RuntimeException refused) {
      throw refused;
    } else if (stored.cause() instanceof Error error) {
      throw error;
    }
    return stored.result();
  }

  /**
   * Makes a task recur. Declare it at each start, on any number of nodes: it fires once across
   * them, for as long as one that has declared it runs. Of running nodes that declare it
   * differently, the latest holds.
   */
  public Future<Void> schedule(String name, Schedule when, NewTask task) {
    return Future.succeededFuture().compose(begin -> runtime.schedule(name, when, task));
  }

  /** All that the store has, by name. */
  public Future<List<ScheduleStatus>> schedules() {
    return runtime.schedules();
  }

  /**
   * Fires a schedule once more, and gives the task's id. It fails while its last task has no
   * outcome.
   */
  public Future<String> runNow(String schedule) {
    return runtime.runSchedule(schedule);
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
