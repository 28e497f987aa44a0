package dev.tidepool.internal;

import static java.util.Objects.requireNonNullElse;

import dev.tidepool.api.ITask;
import dev.tidepool.api.IWorkQueue;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TypedTask;
import dev.tidepool.api.internal.Check;
import dev.tidepool.api.internal.PoolEvent;
import dev.tidepool.api.internal.Weight;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Scheduler;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import dev.tidepool.verticle.Task;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.EncodeException;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One pool, as Java, the bus, HTTP, metrics and the store all use it. Safe on any thread. */
public final class PoolService {
  public final Vertx vertx;
  public final PoolOptions options;
  public final String name;
  public final String node;
  public final Home home;
  public final TaskTypes types;
  public final Supervision supervision;
  public final Membership members;
  public final IWorkQueue queue = new QueueView(this);
  public final ExecutorService executor;

  final PoolRuntime runtime;
  final Scheduler scheduler;

  /** Called on the thread of whoever enqueues. */
  public volatile Supplier<Map<String, String>> traceHeaders = Map::of;

  private volatile @Nullable DurableQueue store;

  /** Throws for bad options, or a Java or Vert.x that cannot run the pool. */
  public PoolService(Vertx vertx, PoolOptions given) {
    if (given.isVirtualThreads() && Runtime.version().feature() < 21) {
      throw new IllegalArgumentException(
          "virtualThreads needs Java 21 or later, but this is Java " + Runtime.version().feature());
    }
    try {
      Internals.check(vertx);
    } catch (LinkageError | ClassCastException unfit) {
      throw new IllegalStateException(
          "Tidepool works on Vert.x 5.0 to 5.2, and cannot use this one: " + unfit, unfit);
    }
    this.vertx = vertx;
    options = new PoolOptions(given.toJson());
    name = options.getName();
    runtime = new PoolRuntime(vertx, options);
    node = runtime.node;
    home = new Home(runtime);
    scheduler = runtime.scheduler;
    types = new TaskTypes(scheduler);
    members = new Membership(this);
    supervision = new Supervision(this);
    executor = new ExecutorView(this);
  }

  /**
   * Submits a task from Java.
   *
   * @param type null for the one in the options; any other name becomes a type on first use
   */
  public <T extends @Nullable Object> TaskHandle<T> submit(
      @Nullable String type, Task.Kind kind, Object body, @Nullable TaskOptions own) {
    try {
      return submit(types.spec(type, own, 0, null), kind, body);
    } catch (PoolException badType) {
      return refuse(badType);
    }
  }

  /** Submits a task from Java to a type's handler. */
  public TaskHandle<@Nullable Object> submit(
      String type, JsonObject payload, @Nullable TaskOptions own) {
    try {
      Task.Call call = new Task.Call(types.handler(type), payload.copy());
      check(type, call.payload());
      return submit(types.spec(type, own, weigh(call.payload()), null), Task.Kind.HANDLER, call);
    } catch (PoolException badType) {
      return refuse(badType);
    }
  }

  /** The same with records. */
  @SuppressWarnings({
    "unchecked",
    "NullAway"
  }) // The handler that is registered for it returns an R.
  public <P, R extends @Nullable Object> TaskHandle<R> submit(
      TypedTask<P, R> type, P payload, @Nullable TaskOptions own) {
    try {
      if (!types.isRegisteredAs(type)) {
        throw new IllegalArgumentException(
            "type " + type.name() + " is not registered with these records");
      }
      return (TaskHandle<R>) submit(type.name(), type.toJson(payload), own);
    } catch (IllegalArgumentException | EncodeException | DecodeException unfit) {
      return refuse(
          new PoolException(PoolException.Reason.INVALID, String.valueOf(unfit.getMessage())));
    }
  }

  private void check(String type, JsonObject payload) {
    try {
      types.check(type, payload);
    } catch (IllegalArgumentException unfit) {
      throw new PoolException(PoolException.Reason.INVALID, String.valueOf(unfit.getMessage()));
    }
  }

  private <T extends @Nullable Object> TaskHandle<T> submit(
      JobSpec spec, Task.Kind kind, Object body) {
    Context submitter = Vertx.currentContext();
    FutureJob<T> job = new FutureJob<>(runtime, spec, kind, body, submitter);
    PoolException refusal = submit(job, submitter);
    if (refusal != null) {
      job.handle.tryFail(refusal);
    }
    return job.handle;
  }

  private <T extends @Nullable Object> TaskHandle<T> refuse(PoolException refusal) {
    reject(refusal);
    FutureJob<T> job =
        new FutureJob<>(
            runtime,
            types.spec(null, null, 0, null),
            Task.Kind.CALLABLE,
            refusal,
            Vertx.currentContext());
    job.handle.tryFail(refusal);
    return job.handle;
  }

  @Nullable PoolException submit(Task task, @Nullable Context submitter) {
    members.memberOf(submitter);
    runtime.prepare(task);
    return scheduler.submit(task);
  }

  private long weigh(JsonObject payload) {
    return payload.isEmpty() ? 0 : Weight.of(payload, 2 * options.getQueueBytes()).bytes();
  }

  /**
   * Submits a task whose sender may go away. If that future fails, the task is cancelled without an
   * interrupt.
   */
  public <T extends @Nullable Object> Future<T> submitWhile(
      Future<?> wanted, Callable<T> body, TaskOptions own) {
    TaskHandle<T> task = submit(null, Task.Kind.CALLABLE, body, own);
    wanted.onFailure(gone -> ((FutureJob<?>.Handle) task).abandon());
    return task;
  }

  /**
   * Submits a message. A refusal fails the future, and has been counted.
   *
   * @param listener hears the outcome on any thread, unless the task is durable and its result is
   *     not awaited
   */
  public Future<Receipt> submit(Submission task, Consumer<TaskStatus> listener) {
    try {
      Task.Call call = new Task.Call(types.handler(task.options().getType()), task.payload());
      DurableQueue durable = storeFor(task);
      if (durable != null) {
        return durable.submit(task, listener).onFailure(this::reject);
      }
      types.check(task.options().getType(), task.payload());
      JobSpec spec = types.spec(null, task.options(), weigh(task.payload()), null);
      return submit(new MessageJob(spec, Task.Kind.HANDLER, call, task.awaitsResult(), listener));
    } catch (PoolException | IllegalArgumentException refusal) {
      reject(refusal);
      return Future.failedFuture(refusal);
    }
  }

  /** The same for an object that was sent by reference. */
  public Future<Receipt> submit(ITask task, boolean awaitsResult, Consumer<TaskStatus> listener) {
    return submit(
        new MessageJob(
            types.spec(null, null, 0, null), Task.Kind.ITASK, task, awaitsResult, listener));
  }

  private Future<Receipt> submit(MessageJob job) {
    PoolException refusal = submit(job, Vertx.currentContext());
    return refusal == null
        ? Future.succeededFuture(new Receipt(job.id(), false, job::stopWaiting))
        : Future.failedFuture(refusal);
  }

  /** Null for a task that stays in memory. */
  private @Nullable DurableQueue storeFor(Submission task) {
    DurableQueue attached = store;
    boolean durable = requireNonNullElse(task.durable(), attached != null && belongsInStore(task));
    if (durable && attached == null) {
      throw Check.invalid("durable", "false, as this pool has no store", true);
    }
    boolean keepsOrder =
        !vertx.isClustered() || (durable && attached != null && attached.isShared());
    if (!keepsOrder && types.withDefaults(task.options()).getKey() != null) {
      throw new IllegalArgumentException(
          "in a cluster, a task with a key must be durable in PostgreSQL: nothing else keeps its order across nodes");
    }
    return durable ? attached : null;
  }

  /** An id or a key must have one place, whether or not each of its senders waits. */
  private boolean belongsInStore(Submission task) {
    String id = task.options().getId();
    return id != null
        ? scheduler.status(id).isEmpty()
        : !task.awaitsResult() || types.withDefaults(task.options()).getKey() != null;
  }

  /** Counts and publishes a submission that never became a task. */
  public void reject(Throwable refusal) {
    scheduler.reject(String.valueOf(refusal.getMessage()));
  }

  /** The type is as for {@link #submit(String, Task.Kind, Object, TaskOptions)}. */
  public <T extends ITask> Future<LoadSummary> load(@Nullable String type, TaskSource<T> source) {
    try {
      types.spec(type, null, 0, null);
    } catch (PoolException badType) {
      return Future.failedFuture(badType);
    }
    return runtime.load(
        source,
        (own, prefetch) ->
            types.spec(own != null && own.getType() != null ? null : type, own, 0, prefetch));
  }

  public boolean cancelInMemory(String id) {
    return scheduler.cancel(id);
  }

  public Future<Boolean> cancel(String id) {
    DurableQueue durable = store;
    // The store first, since a task that is cancelled only here would be claimed again after a
    // crash.
    if (durable != null && scheduler.status(id).isEmpty()) {
      return durable.cancel(id).map(cancelled -> scheduler.cancel(id) || cancelled);
    }
    return Future.succeededFuture(scheduler.cancel(id));
  }

  public Optional<TaskStatus> statusInMemory(String id) {
    return scheduler.status(id);
  }

  public Future<Optional<TaskStatus>> status(String id) {
    DurableQueue durable = store;
    Optional<TaskStatus> inMemory = scheduler.status(id);
    return durable == null || inMemory.isPresent()
        ? Future.succeededFuture(inMemory)
        : durable.status(id);
  }

  public List<RunningTask> running() {
    return scheduler.running();
  }

  public PoolStats stats() {
    return scheduler.stats(true);
  }

  /** The stats without any type's, which is far cheaper if there are many. */
  public PoolStats totals() {
    return scheduler.stats(false);
  }

  public PoolStats.Type stats(String type) {
    return scheduler.stats(types.lane(type));
  }

  /** Completes once the minimum is up. A bad pair fails it and changes nothing. */
  public Future<Void> resize(int minWorkers, int maxWorkers) {
    try {
      scheduler.resize(minWorkers, maxWorkers);
    } catch (IllegalArgumentException badPair) {
      return Future.failedFuture(badPair);
    }
    return runtime.settled().otherwiseEmpty();
  }

  public void setPaused(boolean paused) {
    scheduler.setPaused(paused);
  }

  /** On this node or, through a store, on all that share it. */
  Future<Void> setPaused(String type, boolean paused) {
    DurableQueue durable = store;
    if (durable != null) {
      return durable.setPaused(type, paused);
    } else if (!types.has(type)) {
      return Future.failedFuture(types.unknown(type));
    }
    types.setPaused(type, paused);
    return Future.succeededFuture();
  }

  /** Why it cannot take and run tasks just now; empty if it can. */
  public Optional<String> whyNotReady() {
    PoolStats stats = totals();
    if (stats.state() != PoolStats.State.RUNNING && stats.state() != PoolStats.State.PAUSED) {
      return Optional.of("the pool is " + Check.label(stats.state()));
    }
    return Optional.ofNullable(stats.stored()).map(PoolStats.Stored::failure);
  }

  public boolean isAccepting() {
    return scheduler.isAccepting();
  }

  public boolean isDraining() {
    return scheduler.isDraining();
  }

  /** Returns what removes the observer. */
  public Runnable observe(PoolObserver observer) {
    observer.stats(stats());
    return runtime.observers.add(observer);
  }

  /** Completes when the pool begins to accept tasks, and so has its name to itself. */
  public Future<Void> opened() {
    return runtime.opened();
  }

  public void report(PoolEvent.Kind kind, String reason, Map<String, Object> details) {
    runtime.report(new PoolEvent(kind, reason, details));
  }

  public void report(PoolEvent event) {
    runtime.report(event);
  }

  /** Logs, at a limited rate, a refusal that has nobody to tell. */
  public void logUnheard(String reason) {
    runtime.events.log(new PoolEvent(PoolEvent.Kind.REJECTED, reason, Map.of()));
  }

  /** The other nodes of the cluster, whether or not they run this pool. */
  public List<String> otherNodes() {
    return Internals.nodes(vertx).stream().filter(other -> !other.equals(node)).toList();
  }

  /**
   * Makes the pool open a store on its own context before it listens, and wait for it at the end.
   */
  public void attach(JsonObject storeOptions, Supplier<Future<DurableQueue>> open) {
    supervision.beforeListening(
        storeOptions,
        () ->
            open.get()
                .onSuccess(
                    opened -> {
                      store = opened;
                      runtime.ended().onComplete(ended -> home.run(opened::close));
                      if (isDraining()) {
                        // The end may be past waiting for it, and it has claimed nothing.
                        opened.stop();
                      } else {
                        runtime.lastWords = opened::stop;
                      }
                    }));
  }

  public Optional<DurableQueue> store() {
    return Optional.ofNullable(store);
  }

  public void setStored(PoolStats.Stored counts) {
    scheduler.setStored(counts);
  }
}
