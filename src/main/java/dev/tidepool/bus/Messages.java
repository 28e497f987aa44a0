package dev.tidepool.bus;

import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.core.JobSpec;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.Receipt;
import dev.tidepool.pool.Store;
import dev.tidepool.pool.Submission;
import dev.tidepool.util.Check;
import dev.tidepool.verticle.Task;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Submits the tasks that come from the bus or over HTTP, to memory or to the store. */
public record Messages(Pool pool) {
  /** It tells its listener from the worker's thread, which spares a reply one hop. */
  private static final class MessageJob extends Task {
    private final boolean awaited;
    private final Consumer<TaskStatus> listener;

    MessageJob(
        JobSpec spec, Kind kind, Object body, boolean awaited, Consumer<TaskStatus> listener) {
      super(spec, 0, kind, body, Vertx.currentContext());
      this.awaited = awaited;
      this.listener = listener;
      nameNow();
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      listener.accept(finalStatus());
    }

    @Override
    protected boolean isHeard() {
      return awaited;
    }
  }

  /**
   * A refusal fails the future, and has been counted.
   *
   * @param listener hears the outcome on any thread, unless the task is durable and its result is
   *     not awaited
   */
  public Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener) {
    try {
      Task.Call call = pool.types.call(task.type(), task.payload());
      Store store = storeFor(task);
      if (store != null) {
        return store.submit(task, listener).onFailure(pool.scheduler::reject);
      }
      JobSpec spec = pool.types.spec(null, task.options(), pool.weigh(task.payload()), null);
      return submit(
          new MessageJob(spec, Task.Kind.HANDLER, call, task.awaitsResult(), listener),
          task.options());
    } catch (PoolException | IllegalArgumentException refusal) {
      pool.scheduler.reject(refusal);
      return Future.failedFuture(refusal);
    }
  }

  /** The same for an object that was sent by reference. */
  Future<Receipt> submit(ITask task, boolean awaitsResult, Consumer<TaskStatus> listener) {
    JobSpec spec = pool.types.spec(null, null, 0, null);
    return submit(new MessageJob(spec, Task.Kind.ITASK, task, awaitsResult, listener), null);
  }

  private Future<Receipt> submit(MessageJob job, @Nullable TaskOptions own) {
    PoolException refusal = pool.submit(job, own);
    return refusal == null
        ? Future.succeededFuture(new Receipt(job.id(), false, job.hasJoined(), job::stopWaiting))
        : Future.failedFuture(refusal);
  }

  /** Null for a task that stays in memory. */
  private @Nullable Store storeFor(Submission task) {
    Store store = pool.store().orElse(null);
    boolean durable = requireNonNullElse(task.durable(), store != null && belongsInStore(task));
    if (durable && store == null) {
      throw Check.invalid("durable", "false, as this pool has no store", true);
    }
    boolean keepsOrder =
        !pool.vertx.isClustered() || (durable && store != null && store.isShared());
    if (!keepsOrder && hasKey(task)) {
      throw new IllegalArgumentException(
          "in a cluster, a task with a key must be durable in PostgreSQL: nothing else keeps its order across nodes");
    }
    return durable ? store : null;
  }

  /** An id or a key must have one place, whether or not each of its senders waits. */
  private boolean belongsInStore(Submission task) {
    String id = task.options().getId();
    return id != null ? pool.scheduler.status(id).isEmpty() : !task.awaitsResult() || hasKey(task);
  }

  private boolean hasKey(Submission task) {
    return pool.types.withDefaults(task.type(), task.options()).getKey() != null;
  }
}
