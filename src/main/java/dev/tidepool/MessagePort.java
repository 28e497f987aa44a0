package dev.tidepool;

import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.internal.Check;
import dev.tidepool.bus.DurableQueue;
import dev.tidepool.bus.PoolPort;
import dev.tidepool.bus.Submission;
import dev.tidepool.core.Job;
import dev.tidepool.core.PoolCore;
import dev.tidepool.core.PoolEvent;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Serves the bus from a pool. */
final class MessagePort implements PoolPort {
  private static final TaskOptions NO_OPTIONS = new TaskOptions();

  private final PoolRuntime runtime;
  private final PoolCore core;
  private final TaskTypes types;

  volatile @Nullable DurableQueue store;

  /** Tells its listener from the worker's thread, which spares a reply one hop. */
  private final class MessageJob extends BodyJob {
    private final boolean awaited;
    private final Listener listener;

    MessageJob(Kind kind, Object body, TaskOptions options, boolean awaited, Listener listener) {
      super(kind, body, types.controls(options));
      this.awaited = awaited;
      this.listener = listener;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      listener.onOutcome(finalStatus());
    }

    @Override
    protected boolean isHeard() {
      return awaited;
    }
  }

  MessagePort(PoolRuntime runtime, TaskTypes types) {
    this.runtime = runtime;
    this.core = runtime.core;
    this.types = types;
  }

  @Override
  public Future<Receipt> submit(Submission task, Listener listener) {
    try {
      TaskHandler handler = types.handler(task.options().getType());
      DurableQueue durable = storeFor(task);
      if (durable != null) {
        return durable
            .submit(task, listener)
            .onFailure(refusal -> reject(String.valueOf(refusal.getMessage())));
      }
      return submit(
          new MessageJob(
              BodyJob.Kind.HANDLER,
              new BodyJob.Call(handler, task.payload()),
              task.options(),
              task.awaitsResult(),
              listener));
    } catch (PoolException | IllegalArgumentException refusal) {
      reject(String.valueOf(refusal.getMessage()));
      return Future.failedFuture(refusal);
    }
  }

  /** Null for a task that stays in memory. */
  private @Nullable DurableQueue storeFor(Submission task) {
    DurableQueue attached = store;
    boolean durable =
        Objects.requireNonNullElse(task.durable(), attached != null && !task.awaitsResult());
    if (durable && attached == null) {
      throw Check.invalid("durable", "false, as this pool has no store", true);
    }
    boolean keepsOrder =
        !runtime.vertx.isClustered() || (durable && attached != null && attached.isShared());
    if (!keepsOrder && types.withDefaults(task.options()).getKey() != null) {
      throw new IllegalArgumentException(
          "in a cluster, a task with a key must be durable in PostgreSQL: nothing else keeps its order across nodes");
    }
    return durable ? attached : null;
  }

  @Override
  public Optional<DurableQueue> store() {
    return Optional.ofNullable(store);
  }

  @Override
  public Vertx vertx() {
    return runtime.vertx;
  }

  @Override
  public String node() {
    return runtime.node;
  }

  @Override
  public List<String> otherNodes() {
    return Internals.nodes(runtime.vertx).stream()
        .filter(node -> !node.equals(runtime.node))
        .toList();
  }

  @Override
  public Future<Receipt> submit(ITask task, boolean awaitsResult, Listener listener) {
    return submit(new MessageJob(BodyJob.Kind.TASK, task, NO_OPTIONS, awaitsResult, listener));
  }

  private Future<Receipt> submit(Job job) {
    PoolException refusal = core.submit(job);
    return refusal == null
        ? Future.succeededFuture(new Receipt(job.id(), false))
        : Future.failedFuture(refusal);
  }

  @Override
  public List<RunningTask> running() {
    return core.running();
  }

  @Override
  public List<JsonObject> failures() {
    return runtime.recentFailures();
  }

  @Override
  public void reject(String reason) {
    core.reject(reason);
  }

  @Override
  public void logUnheard(String reason) {
    runtime.logUnheard(new PoolEvent(PoolEvent.Kind.REJECTED, reason, Map.of()));
  }

  @Override
  public Future<Boolean> cancel(String id) {
    DurableQueue durable = store;
    // The store first, since a task that is cancelled only here would be claimed again after a
    // crash.
    if (durable != null && core.status(id).isEmpty()) {
      return durable.cancel(id).map(cancelled -> core.cancel(id) || cancelled);
    }
    return Future.succeededFuture(core.cancel(id));
  }

  @Override
  public Future<Optional<TaskStatus>> status(String id) {
    DurableQueue durable = store;
    Optional<TaskStatus> inMemory = core.status(id);
    return durable == null || inMemory.isPresent()
        ? Future.succeededFuture(inMemory)
        : durable.status(id);
  }

  @Override
  public void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    core.resize(minWorkers, maxWorkers);
  }

  @Override
  public void setPaused(boolean paused) {
    core.setPaused(paused);
  }

  @Override
  public int clear() {
    return core.clear();
  }

  @Override
  public PoolStats stats() {
    return core.stats();
  }
}
