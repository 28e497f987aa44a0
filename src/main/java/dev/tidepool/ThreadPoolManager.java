package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.ITask;
import dev.tidepool.api.IWorkQueue;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.bus.Adaptable;
import dev.tidepool.bus.PoolPort;
import dev.tidepool.bus.StoreLink;
import dev.tidepool.bus.TaskCodec;
import dev.tidepool.core.PoolCore;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.eventbus.DeliveryOptions;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An elastic pool of blocking workers. Every method is safe on any thread and none blocks.
 *
 * <p>{@code submit} never throws for a full or closed pool: its future fails with a {@link
 * PoolException}. Futures complete on the caller's Vert.x context or, if it has none, on whichever
 * thread completes them.
 */
public final class ThreadPoolManager extends Adaptable {
  final PoolRuntime runtime;

  private final Vertx vertx;
  private final String name;
  private final PoolCore core;
  final TaskTypes types;
  final MessagePort port;
  volatile Supplier<Future<?>> preparation = Future::succeededFuture;
  private final QueueView queue;
  private final ExecutorView executor;
  private final Promise<String> deployed = Promise.promise();
  private final Promise<Void> closed = Promise.promise();
  private final AtomicBoolean started = new AtomicBoolean();
  private final AtomicBoolean closing = new AtomicBoolean();

  private ThreadPoolManager(Vertx vertx, PoolOptions options) {
    this.vertx = vertx;
    name = options.getName();
    runtime = new PoolRuntime(vertx, options);
    core = runtime.core;
    types = new TaskTypes(core);
    port = new MessagePort(runtime, types);
    queue = new QueueView(runtime);
    executor = new ExecutorView(runtime, this::close, closed.future());
  }

  /** Creates and starts a pool. The future fails for bad options or a name in use. */
  public static Future<ThreadPoolManager> deploy(Vertx vertx, PoolOptions options) {
    try {
      return create(vertx, options).start();
    } catch (IllegalArgumentException badOptions) {
      return Future.failedFuture(badOptions);
    }
  }

  /**
   * Creates a pool, so that types can be registered before {@link #start()} opens its addresses.
   */
  public static ThreadPoolManager create(Vertx vertx, PoolOptions options) {
    if (options.isVirtualThreads() && Runtime.version().feature() < 21) {
      throw new IllegalArgumentException(
          "virtualThreads needs Java 21 or later, but this is Java " + Runtime.version().feature());
    }
    return new ThreadPoolManager(vertx, new PoolOptions(options.toJson()));
  }

  /** The running pool of that name, however it was deployed. */
  public static Optional<ThreadPoolManager> find(Vertx vertx, String name) {
    return PoolRegistry.find(vertx, name);
  }

  /** The options with which to send an {@link ITask} object to {@code pool.submit}. */
  public static DeliveryOptions taskDelivery() {
    return new DeliveryOptions().setCodecName(TaskCodec.NAME).setLocalOnly(true);
  }

  /** Deploys the pool's supervisor, as a child of the calling verticle if there is one. */
  public Future<ThreadPoolManager> start() {
    if (started.getAndSet(true)) {
      return Future.failedFuture(
          new IllegalStateException("pool " + name + " was already started or closed"));
    }
    return vertx.deployVerticle(new SupervisorVerticle(this)).onComplete(deployed).map(this);
  }

  /** The prefix of this pool's bus addresses and thread names. */
  public String name() {
    return name;
  }

  /** Adds a type that senders on the bus, and {@link #submit(String, JsonObject)}, can name. */
  public ThreadPoolManager register(String type, TaskHandler handler) {
    return register(type, new TypeOptions(), handler);
  }

  /** Adds a type with a cap, a rate limit or defaults for its tasks. */
  public ThreadPoolManager register(String type, TypeOptions options, TaskHandler handler) {
    types.register(type, options, requireNonNull(handler, "handler"));
    return this;
  }

  /** Adds a type without a handler, for Java tasks that name it in their {@link TaskOptions}. */
  public ThreadPoolManager register(String type, TypeOptions options) {
    types.register(type, options, null);
    return this;
  }

  /** Sets the one hook around every task, in place of any before it. */
  public ThreadPoolManager around(TaskHook hook) {
    runtime.setHook(requireNonNull(hook, "hook"));
    return this;
  }

  /** Adds an observer, which hears the present stats at once. */
  public ThreadPoolManager observe(PoolObserver observer) {
    observer.stats(stats());
    runtime.observers.add(observer);
    return this;
  }

  /** Runs a task without a result. */
  public TaskHandle<Void> submit(ITask task) {
    return queue.addTask(task);
  }

  /** Runs a task without a result, under these options. */
  public TaskHandle<Void> submit(ITask task, TaskOptions options) {
    return submit(BodyJob.Kind.TASK, () -> task, options);
  }

  /** Runs a task with a result. */
  public <T extends @Nullable Object> TaskHandle<T> submit(Callable<T> task) {
    return new FutureJob<T>(runtime, BodyJob.Kind.CALLABLE, task, null).submit();
  }

  /** Runs a task with a result, under these options. */
  public <T extends @Nullable Object> TaskHandle<T> submit(Callable<T> task, TaskOptions options) {
    return submit(BodyJob.Kind.CALLABLE, () -> task, options);
  }

  /** Runs a registered type's handler on a copy of the payload. */
  public TaskHandle<@Nullable Object> submit(String type, JsonObject payload) {
    return submit(type, payload, new TaskOptions());
  }

  /** Runs a registered type's handler on a copy of the payload, under these options. */
  public TaskHandle<@Nullable Object> submit(String type, JsonObject payload, TaskOptions options) {
    return submit(
        BodyJob.Kind.HANDLER,
        () -> new BodyJob.Call(types.handler(type), payload.copy()),
        new TaskOptions().setType(type).withDefaults(options));
  }

  private <T extends @Nullable Object> TaskHandle<T> submit(
      BodyJob.Kind kind, Supplier<Object> body, TaskOptions options) {
    try {
      return new FutureJob<T>(runtime, kind, body.get(), types.controls(options)).submit();
    } catch (PoolException unknownType) {
      core.reject(String.valueOf(unknownType.getMessage()));
      return new FutureJob<T>(runtime, kind, unknownType, null).refuse(unknownType);
    }
  }

  /**
   * Deploys a loader that keeps the queue filled from the source. The future completes when the
   * source is exhausted and has heard every outcome, and fails if the pool closes before that.
   */
  public <T extends ITask> Future<LoadSummary> load(TaskSource<T> source) {
    return runtime.load(requireNonNull(source, "source"), types::controls);
  }

  /** Cancels like {@link TaskHandle#cancel()}. Returns false if no such task lacks an outcome. */
  public boolean cancel(String id) {
    return core.cancel(id);
  }

  /** Looks up a task that has a type or options, until five minutes after its outcome at most. */
  public Optional<TaskStatus> status(String id) {
    return core.status(id);
  }

  /** The tasks that are on workers now, the stuck ones with their stacks. */
  public List<RunningTask> running() {
    return core.running();
  }

  /** The waiting tasks, to count, remove or refill. */
  public IWorkQueue queue() {
    return queue;
  }

  /** This pool under the JDK's contract: a refusal throws, and shutting down closes the pool. */
  public ExecutorService executor() {
    return executor;
  }

  /** One consistent snapshot, taken now. */
  public PoolStats stats() {
    return core.stats();
  }

  /** The present minimum, which {@link #resize} changes. */
  public int getMinWorkers() {
    return stats().minWorkers();
  }

  /** The present maximum, which {@link #resize} changes. */
  public int getMaxWorkers() {
    return stats().maxWorkers();
  }

  /** Workers that run a task or are on their way to one. */
  public int getActiveWorkers() {
    return stats().active();
  }

  /** Workers without a task. */
  public int getSleepingWorkers() {
    return stats().sleeping();
  }

  /** Active and sleeping workers. For counts that add up, read them from one {@link #stats()}. */
  public int getTotalWorkers() {
    return stats().workers();
  }

  /**
   * Changes both bounds in one step; a bad pair fails the future and changes nothing. It completes
   * once the minimum is up. Busy workers above the maximum leave when their tasks finish.
   */
  public Future<Void> resize(int minWorkers, int maxWorkers) {
    try {
      core.resize(minWorkers, maxWorkers);
    } catch (IllegalArgumentException badPair) {
      return Future.failedFuture(badPair);
    }
    return runtime.settled().otherwiseEmpty();
  }

  /** Lets running tasks finish and starts no more. Tasks are still accepted. */
  public void pause() {
    core.setPaused(true);
  }

  /** Ends a {@link #pause()}. */
  public void resume() {
    core.setPaused(false);
  }

  /**
   * Stops admission at once and lets accepted work finish within {@code drainTimeoutMs}. Then it
   * interrupts what runs, fails what waits and undeploys the pool.
   */
  public Future<Void> close() {
    Future<Void> drained = runtime.close();
    if (!started.getAndSet(true)) {
      closed.tryComplete();
    } else if (!closing.getAndSet(true) && !closed.future().isComplete()) {
      drained
          .compose(done -> deployed.future())
          .compose(vertx::undeploy)
          .onComplete(gone -> closed.tryComplete());
    }
    Internals.ContextFuture<Void> answer = new Internals.ContextFuture<>(Vertx.currentContext());
    // Through the loop's queue, or a listener that is added late would overtake the outcomes there.
    closed
        .future()
        .onComplete(Context.isOnEventLoopThread() ? answer::settleInTurn : answer::settle);
    return answer;
  }

  @Override
  protected PoolPort port() {
    return port;
  }

  @Override
  protected StoreLink storeLink() {
    return new StoreHost(this);
  }

  void beforeListening(Supplier<Future<?>> action) {
    if (started.get()) {
      throw new IllegalStateException(
          "pool " + name + " has started; make it with create(), not deploy()");
    }
    preparation = action;
  }

  void startedAs(String deploymentId) {
    if (!started.getAndSet(true)) {
      deployed.complete(deploymentId);
    }
  }

  /** The supervisor has stopped. If {@link #close()} asked for that, it waits for the undeploy. */
  void stopped() {
    if (!closing.getAndSet(true)) {
      closed.tryComplete();
    }
  }
}
