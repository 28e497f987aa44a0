package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.ITask;
import dev.tidepool.api.IWorkQueue;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.Retry;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.Tasks;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.api.TypedTask;
import dev.tidepool.bus.TaskCodec;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Overrides;
import dev.tidepool.pool.Application;
import dev.tidepool.pool.ExecutorView;
import dev.tidepool.pool.Membership;
import dev.tidepool.pool.Pool;
import dev.tidepool.pool.QueueView;
import dev.tidepool.pool.TaskTypes;
import dev.tidepool.util.Versions;
import dev.tidepool.verticle.Task;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import kotlin.internal.LowPriorityInOverloadResolution;
import org.jspecify.annotations.Nullable;

/**
 * An elastic pool of blocking workers. Every method is safe on any thread and none blocks.
 *
 * <p>{@code submit} never throws for a full or closed pool: its future fails with a {@link
 * PoolException}. Futures complete on the caller's Vert.x context or, if it has none, on whichever
 * thread completes them.
 */
public final class ThreadPoolManager {
  static {
    Pool.findBehindManagers(manager -> ((ThreadPoolManager) manager).pool);
  }

  final Pool pool;
  private final ExecutorService executor;

  /** The verticle instance that asked for the pool, if one did. */
  private final Membership.@Nullable Instance owner;

  ThreadPoolManager(Pool pool, Membership.@Nullable Instance owner) {
    this.pool = pool;
    this.owner = owner;
    executor = new ExecutorView(pool, null);
  }

  /**
   * Creates and starts a pool. The future fails for bad options, a name in use or a Vert.x that it
   * cannot use.
   */
  public static Future<ThreadPoolManager> deploy(Vertx vertx, PoolOptions options) {
    try {
      return create(vertx, options).start();
    } catch (IllegalArgumentException | IllegalStateException unfit) {
      return Future.failedFuture(unfit);
    }
  }

  /**
   * Creates a pool, so that types can be registered before {@link #start()} opens its addresses.
   * Verticles that give the same options get the same pool, and may each register its types and
   * start it.
   */
  public static ThreadPoolManager create(Vertx vertx, PoolOptions options) {
    Versions.requireVertx5();
    Application.Obtained obtained = Application.obtain(vertx, options);
    return new ThreadPoolManager(obtained.pool(), obtained.owner());
  }

  /** The running pool of that name, however it was deployed. */
  public static Optional<ThreadPoolManager> find(Vertx vertx, String name) {
    return Application.of(vertx).find(name).map(ThreadPoolManager.class::cast);
  }

  /** The options with which to send an {@link ITask} object to {@code pool.submit}. */
  public static DeliveryOptions taskDelivery() {
    return new DeliveryOptions().setCodecName(TaskCodec.NAME).setLocalOnly(true);
  }

  /**
   * Deploys the pool's supervisor. Inside a verticle, the pool closes after the {@code stop()} of
   * the last verticle that shares it.
   */
  public Future<ThreadPoolManager> start() {
    // What find() returns outlives this verticle, so it has no owner.
    ThreadPoolManager found = owner == null ? this : new ThreadPoolManager(pool, null);
    return SupervisorVerticle.deploy(found, owner != null && pool.members.starts(owner)).map(this);
  }

  /** The prefix of this pool's bus addresses and thread names. */
  public String name() {
    return pool.name;
  }

  /** Adds a type that senders on the bus, and {@link #submit(String, JsonObject)}, can name. */
  public ThreadPoolManager register(String type, TaskHandler handler) {
    return register(type, new TypeOptions(), handler);
  }

  /** Adds a type with a cap, a rate limit or defaults for its tasks. */
  public ThreadPoolManager register(String type, TypeOptions options, TaskHandler handler) {
    return register(type, options, handler, requireNonNull(handler, "handler").getClass(), null);
  }

  /** Adds a type whose payloads are checked when they are submitted, and handed over as records. */
  public <P, R extends @Nullable Object> ThreadPoolManager register(
      TypedTask<P, R> type, TypedTask.Handler<P, R> handler) {
    return register(type, new TypeOptions(), handler);
  }

  /** The same with a cap, a rate limit or defaults for its tasks. */
  public <P, R extends @Nullable Object> ThreadPoolManager register(
      TypedTask<P, R> type, TypeOptions options, TypedTask.Handler<P, R> handler) {
    TaskHandler reading = task -> handler.handle(payloadOf(type, task), task);
    return register(
        type.name(), options, reading, requireNonNull(handler, "handler").getClass(), type);
  }

  private ThreadPoolManager register(
      String type,
      TypeOptions options,
      @Nullable TaskHandler handler,
      @Nullable Class<?> origin,
      @Nullable TypedTask<?, ?> typed) {
    Membership.Instance by = caller();
    TaskTypes.Registration given = new TaskTypes.Registration(by, options, handler, origin, typed);
    pool.members.attach(by, new Object(), () -> pool.types.register(type, given));
    return this;
  }

  /** The verticle instance to which what is added now belongs. */
  private Membership.@Nullable Instance caller() {
    Membership.Instance current = pool.members.of(Vertx.currentContext());
    return current != null ? current : owner;
  }

  /**
   * One from SQL or an older release has not been checked, and would not fit at the next attempt
   * either.
   */
  private static <P> P payloadOf(TypedTask<P, ?> type, TaskContext task) {
    try {
      return type.payload(task.payload());
    } catch (IllegalArgumentException unfit) {
      throw Retry.never(unfit);
    }
  }

  /**
   * Gives a type of Java tasks a downstream, a cap, a rate limit or defaults. It needs no handler.
   */
  public ThreadPoolManager register(String type, TypeOptions options) {
    return register(type, options, null, null, null);
  }

  /** Adds a hook around every task, inside those that were added before. */
  public ThreadPoolManager around(TaskHook hook) {
    pool.members.addHook(caller(), requireNonNull(hook, "hook"));
    return this;
  }

  /** Adds an observer, which hears the present stats at once. */
  public ThreadPoolManager observe(PoolObserver observer) {
    pool.members.attach(caller(), observer, () -> pool.observe(observer));
    return this;
  }

  /**
   * Runs a task without a result. The annotation makes a Kotlin lambda a {@link Callable}, which
   * keeps its value.
   */
  @LowPriorityInOverloadResolution
  public TaskHandle<Void> submit(ITask task) {
    return pool.submit(null, Task.Kind.ITASK, task, null);
  }

  /** Runs a task without a result, under these options. */
  @LowPriorityInOverloadResolution
  public TaskHandle<Void> submit(ITask task, TaskOptions options) {
    return pool.submit(null, Task.Kind.ITASK, task, requireNonNull(options, "options"));
  }

  /** Runs a task with a result. */
  public <T extends @Nullable Object> TaskHandle<T> submit(Callable<T> task) {
    return pool.submit(null, Task.Kind.CALLABLE, task, null);
  }

  /** Runs a task with a result, under these options. */
  public <T extends @Nullable Object> TaskHandle<T> submit(Callable<T> task, TaskOptions options) {
    return pool.submit(null, Task.Kind.CALLABLE, task, requireNonNull(options, "options"));
  }

  /**
   * Runs a task as one of this type, which names its downstream and learns its own limit. A type
   * needs no registration, up to 1,000 of them.
   */
  public <T extends @Nullable Object> TaskHandle<T> submit(String type, Callable<T> task) {
    return pool.submit(requireNonNull(type, "type"), Task.Kind.CALLABLE, task, null);
  }

  /** The same, under these options. */
  public <T extends @Nullable Object> TaskHandle<T> submit(
      String type, Callable<T> task, TaskOptions options) {
    return pool.submit(
        requireNonNull(type, "type"), Task.Kind.CALLABLE, task, requireNonNull(options, "options"));
  }

  /** Like {@link #submit(String, Callable)}, for a task without a result. */
  @LowPriorityInOverloadResolution
  public TaskHandle<Void> submit(String type, ITask task) {
    return pool.submit(requireNonNull(type, "type"), Task.Kind.ITASK, task, null);
  }

  /** The same, under these options. */
  @LowPriorityInOverloadResolution
  public TaskHandle<Void> submit(String type, ITask task, TaskOptions options) {
    return pool.submit(
        requireNonNull(type, "type"), Task.Kind.ITASK, task, requireNonNull(options, "options"));
  }

  /** Runs a registered type's handler on a copy of the payload. */
  public TaskHandle<@Nullable Object> submit(String type, JsonObject payload) {
    return pool.submitToHandler(type, payload::copy, null);
  }

  /** Runs a registered type's handler on a copy of the payload, under these options. */
  public TaskHandle<@Nullable Object> submit(String type, JsonObject payload, TaskOptions options) {
    return pool.submitToHandler(type, payload::copy, requireNonNull(options, "options"));
  }

  /** Runs a typed type's handler. */
  public <P, R extends @Nullable Object> TaskHandle<R> submit(TypedTask<P, R> type, P payload) {
    return submit(type, payload, new TaskOptions());
  }

  /** Runs a typed type's handler, under these options. */
  public <P, R extends @Nullable Object> TaskHandle<R> submit(
      TypedTask<P, R> type, P payload, TaskOptions options) {
    requireNonNull(payload, "payload");
    return pool.submitToHandler(
        type.name(), () -> pool.types.toJson(type, payload), requireNonNull(options, "options"));
  }

  /**
   * Deploys a loader that keeps the queue filled from the source. The future completes when the
   * source is exhausted and has heard every outcome, and fails if the pool closes before that.
   */
  public <T extends ITask> Future<LoadSummary> load(TaskSource<T> source) {
    return load(Lane.DEFAULT, source);
  }

  /** The same, with this type for every task that its options give none. */
  public <T extends ITask> Future<LoadSummary> load(String type, TaskSource<T> source) {
    requireNonNull(type, "type");
    requireNonNull(source, "source");
    return pool.home.ask(
        () -> {
          pool.types.spec(type, null, 0, null);
          return pool.runtime.loaders.add(
              source,
              (own, prefetch) ->
                  pool.types.spec(
                      own != null && own.getType() != null ? null : type, own, 0, prefetch));
        });
  }

  /** Cancels like {@link TaskHandle#cancel()}. Returns false if no such task lacks an outcome. */
  public boolean cancel(String id) {
    return pool.scheduler.cancel(id);
  }

  /** Looks up a task, until five minutes after its outcome at most. */
  public Optional<TaskStatus> status(String id) {
    return pool.scheduler.status(id);
  }

  /** Finds, explains and repairs tasks, stored ones and those of other nodes included. */
  public Tasks tasks() {
    return pool.catalog;
  }

  /** The tasks that are on workers now, the stuck ones with their stacks. */
  public List<RunningTask> running() {
    return pool.scheduler.running();
  }

  /** The waiting tasks, to count, remove or refill. */
  public IWorkQueue queue() {
    return new QueueView(pool);
  }

  /** This pool under the JDK's contract: a refusal throws, and shutting down closes the pool. */
  public ExecutorService executor() {
    return executor;
  }

  /**
   * A new executor whose tasks have this type, for a library that takes one. Shutting it down ends
   * only its own tasks, and leaves the pool open. Throws a {@link PoolException} for a bad type.
   */
  public ExecutorService executor(String type) {
    return new ExecutorView(pool, requireNonNull(type, "type"));
  }

  /**
   * What this node has measured of a type or a downstream. Throws a {@link PoolException} for an
   * unknown one.
   */
  public Evidence evidence(String type) {
    return pool.evidence(type);
  }

  /** One consistent snapshot, taken now. */
  public PoolStats stats() {
    return pool.scheduler.stats(true);
  }

  /** The present minimum, which {@link #resize} changes. */
  public int getMinWorkers() {
    return pool.scheduler.stats(false).minWorkers();
  }

  /** The present maximum, which {@link #resize} changes. */
  public int getMaxWorkers() {
    return pool.scheduler.stats(false).maxWorkers();
  }

  /** Workers that run a task or are on their way to one. */
  public int getActiveWorkers() {
    return pool.scheduler.stats(false).active();
  }

  /** Workers without a task. */
  public int getSleepingWorkers() {
    return pool.scheduler.stats(false).sleeping();
  }

  /** Active and sleeping workers. For counts that add up, read them from one {@link #stats()}. */
  public int getTotalWorkers() {
    return pool.scheduler.stats(false).workers();
  }

  /**
   * Changes both bounds in one step; a bad pair fails the future and changes nothing. It completes
   * once the minimum is up. Busy workers above the maximum leave when their tasks finish.
   */
  public Future<Void> resize(int minWorkers, int maxWorkers) {
    try {
      pool.scheduler.resize(minWorkers, maxWorkers);
    } catch (IllegalArgumentException badPair) {
      return Future.failedFuture(badPair);
    }
    return pool.home.ask(pool.runtime.workers::settled).otherwiseEmpty();
  }

  /** Lets running tasks finish and starts no more. Tasks are still accepted. */
  public void pause() {
    pool.scheduler.setPaused(true);
  }

  /** Ends a {@link #pause()}. */
  public void resume() {
    pool.scheduler.setPaused(false);
  }

  /**
   * Starts no more tasks of this type, on any node. With a store, that holds across restarts. Tasks
   * are still accepted.
   */
  public Future<Void> pause(String type) {
    return override(type, Overrides.Action.PAUSE, null, null);
  }

  /** Ends a {@link #pause(String)}. */
  public Future<Void> resume(String type) {
    return override(type, Overrides.Action.RESUME, null, null);
  }

  /**
   * Holds the limit of a type or a downstream between these bounds, on every node and in place of
   * those in its options. Null leaves that side to the pool, and two nulls set the limit free. With
   * a store, the bounds hold across restarts.
   */
  public Future<Void> limit(String type, @Nullable Integer min, @Nullable Integer max) {
    return override(type, Overrides.Action.LIMIT, min, max);
  }

  /**
   * Makes a downstream, or that of a type, forget its learnt limit and pace on every node, and
   * which types were found to share it. It also ends the waits of a throttling pause or an outage.
   */
  public Future<Void> relearn(String type) {
    return override(type, Overrides.Action.RELEARN, null, null);
  }

  private Future<Void> override(
      String type, Overrides.Action action, @Nullable Integer min, @Nullable Integer max) {
    return Future.succeededFuture()
        .compose(begin -> pool.override(Overrides.Change.of(type, action, min, max)));
  }

  /**
   * Whether the pool or its application has begun to shut down, so that a long task should find a
   * place to stop.
   */
  public boolean isDraining() {
    return pool.scheduler.isDraining();
  }

  /**
   * Stops admission at once and lets accepted work finish within {@code drainTimeoutMs}. Then it
   * interrupts what runs, fails what waits and undeploys the pool. If verticles share it, only the
   * last to close it does that.
   */
  public Future<Void> close() {
    return owner == null || pool.members.disown(owner)
        ? pool.supervision.close()
        : Future.succeededFuture();
  }
}
