package dev.tidepool.pool;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolObserver;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.catalog.Catalog;
import dev.tidepool.core.Inspector;
import dev.tidepool.core.Overrides;
import dev.tidepool.core.Scheduler;
import dev.tidepool.json.Weight;
import dev.tidepool.util.Check;
import dev.tidepool.util.Failures;
import dev.tidepool.util.Versions;
import dev.tidepool.verticle.FutureJob;
import dev.tidepool.verticle.Home;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import dev.tidepool.verticle.Task;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.EncodeException;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The parts of one pool, and the way in for every task. Safe on any thread. */
public final class Pool {
  /** How adapters get from a {@code ThreadPoolManager} to its pool, which users must not see. */
  private static final CompletableFuture<Function<Object, Pool>> BEHIND = new CompletableFuture<>();

  public final Vertx vertx;
  public final PoolOptions options;
  public final String name;
  public final String node;
  public final PoolRuntime runtime;
  public final Scheduler scheduler;
  public final Home home;
  public final TaskTypes types;
  public final Membership members;
  public final Supervision supervision;
  public final Inspector inspector;
  public final Catalog catalog;
  public final Directives directives = new Directives(this);

  /** Called on the thread of whoever enqueues. */
  public volatile Supplier<Map<String, String>> traceHeaders = Map::of;

  volatile @Nullable Store store;

  /** Throws for bad options, or a Java or Vert.x that cannot run the pool. */
  public Pool(Vertx vertx, PoolOptions given) {
    if (given.isVirtualThreads() && Runtime.version().feature() < 21) {
      throw new IllegalArgumentException(
          "virtualThreads needs Java 21 or later, but this is Java " + Runtime.version().feature());
    }
    Versions.require(() -> Internals.check(vertx));
    this.vertx = vertx;
    options = new PoolOptions(given.toJson());
    name = options.getName();
    runtime = new PoolRuntime(vertx, options);
    node = runtime.peers.self;
    home = runtime.home;
    scheduler = runtime.scheduler;
    types = new TaskTypes(scheduler);
    members = new Membership(this);
    supervision = new Supervision(this);
    inspector = new Inspector(scheduler);
    catalog = new Catalog(inspector, runtime.peers, () -> store().map(open -> open::answer));
  }

  /** Only the first call counts, which {@code ThreadPoolManager} makes as it is loaded. */
  public static void findBehindManagers(Function<Object, Pool> finder) {
    BEHIND.complete(finder);
  }

  public static Pool of(Object manager) {
    return BEHIND.getNow(Pool.class::cast).apply(manager);
  }

  public Optional<Store> store() {
    return Optional.ofNullable(store);
  }

  /** Accepts the task, or returns why not. */
  public @Nullable PoolException submit(Task task, @Nullable TaskOptions own) {
    if (own != null && own.getKey() != null) {
      task.setKey(own.getKey());
    }
    if (own != null && own.getTenant() != null) {
      task.setTenant(own.getTenant());
    }
    members.memberOf(task.submitter);
    runtime.hooks.bind(task);
    return scheduler.submit(task);
  }

  /**
   * Submits a task from Java.
   *
   * @param type null for the one in the options; any other name becomes a type on first use
   */
  public <T extends @Nullable Object> FutureJob<T>.Handle submit(
      @Nullable String type, Task.Kind kind, Object body, @Nullable TaskOptions own) {
    FutureJob<T> job;
    try {
      long bytes = body instanceof Task.Call call ? weigh(call.payload()) : 0;
      job = new FutureJob<>(types.spec(type, own, bytes, null), kind, body);
    } catch (PoolException badType) {
      return refuse(badType);
    }
    PoolException refusal = submit(job, own);
    if (refusal != null) {
      job.handle.tryFail(refusal);
    }
    return job.handle;
  }

  /** The same for a type's handler. The payload is asked for once, and may throw if it is unfit. */
  public <T extends @Nullable Object> TaskHandle<T> submitToHandler(
      String type, Supplier<JsonObject> payload, @Nullable TaskOptions own) {
    try {
      return submit(type, Task.Kind.HANDLER, types.call(type, payload.get()), own);
    } catch (PoolException unknown) {
      return refuse(unknown);
    } catch (IllegalArgumentException | EncodeException | DecodeException unfit) {
      return refuse(
          new PoolException(PoolException.Reason.INVALID, String.valueOf(unfit.getMessage())));
    }
  }

  private <T extends @Nullable Object> FutureJob<T>.Handle refuse(PoolException refusal) {
    scheduler.reject(refusal);
    FutureJob<T> job =
        new FutureJob<>(types.spec(null, null, 0, null), Task.Kind.CALLABLE, refusal);
    job.handle.tryFail(refusal);
    return job.handle;
  }

  public long weigh(JsonObject payload) {
    return payload.isEmpty() ? 0 : Weight.of(payload, 2 * options.getQueueBytes()).bytes();
  }

  /** On every node: through the store if there is one. A node that lacks the type is no error. */
  public Future<Void> override(Overrides.Change change) {
    Store shared = store;
    return shared != null ? shared.override(change) : directives.override(change);
  }

  /** Whether this node has a type of that name or, unless it is to be paused, a downstream. */
  public boolean knows(Overrides.Change change) {
    boolean needsType =
        change.action() == Overrides.Action.PAUSE || change.action() == Overrides.Action.RESUME;
    // A call site becomes a type at its first call, and its bounds must hold from then on.
    return types.has(change.type())
        || runtime.lender != null
        || (!needsType && scheduler.stats(change.type()).isPresent());
  }

  /** Why a change whose name it does not {@link #knows know} is refused. */
  public PoolException unknown(Overrides.Change change) {
    PoolStats.Downstream shared = scheduler.stats(true).downstreams().get(change.type());
    return shared == null
        ? types.unknown(change.type())
        : new PoolException(
            PoolException.Reason.UNKNOWN_TYPE,
            change.type()
                + " is a downstream, and only types are paused; its types: "
                + Failures.shorten(shared.types().toString(), 1_000));
  }

  /**
   * Of the type of that name, or else of the downstream. Throws a {@link PoolException} for
   * neither.
   */
  public Evidence evidence(String name) {
    return types.has(name)
        ? scheduler.evidence(types.lane(name))
        : scheduler.evidence(name).orElseThrow(() -> types.unknown(name));
  }

  /** Why it cannot take and run tasks just now; empty if it can. */
  public Optional<String> whyNotReady() {
    PoolStats stats = scheduler.stats(false);
    if (stats.state() != PoolStats.State.RUNNING && stats.state() != PoolStats.State.PAUSED) {
      return Optional.of("the pool is " + Check.label(stats.state()));
    }
    return Optional.ofNullable(stats.stored()).map(PoolStats.Stored::failure);
  }

  /** Returns what removes the observer. */
  public Runnable observe(PoolObserver observer) {
    observer.stats(scheduler.stats(true));
    return runtime.observers.add(observer);
  }
}
