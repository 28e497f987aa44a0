package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.bus.DurableQueue;
import dev.tidepool.core.Controls;
import dev.tidepool.core.PoolCore;
import dev.tidepool.core.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the {@code store} package needs from a pool. Not for users. */
public final class StoreLink {
  /** A store's claim on one task. */
  public interface Claim {
    /** On the worker's thread. If it returns false, the task goes back without having run. */
    boolean mayStart();

    /** The body is over or never began. A QUEUED status means that the task is to run again. */
    void onLeft(TaskStatus status, long retryInMs);
  }

  /** A claimed task inside the pool. */
  public interface Guest {
    void cancel();

    void handBack(boolean evenIfRunning);
  }

  private final ThreadPoolManager pool;
  private final PoolCore core;

  private final class StoredJob extends BodyJob implements Guest {
    private final Claim claim;

    StoredJob(TaskHandler handler, JsonObject payload, Controls controls, Claim claim) {
      super(
          Kind.HANDLER,
          new Call(
              task -> {
                if (claim.mayStart()) {
                  return handler.handle(task);
                }
                ((Guest) task).handBack(true);
                return null;
              },
              payload),
          controls,
          null);
      this.claim = claim;
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {
      claim.onLeft(finalStatus(), retryInMs());
    }

    @Override
    public void cancel() {
      core.cancel(this, true);
    }

    @Override
    public void handBack(boolean evenIfRunning) {
      core.handBack(this, evenIfRunning);
    }
  }

  public StoreLink(ThreadPoolManager pool) {
    this.pool = pool;
    core = pool.runtime.core;
  }

  /**
   * Makes the pool open its store on its own context before it listens, and wait for it at the end.
   */
  public void attach(Supplier<Future<DurableQueue>> open, Supplier<Future<?>> beforeStopping) {
    pool.beforeListening(
        () ->
            open.get()
                .onSuccess(
                    store -> {
                      pool.port.store = store;
                      pool.runtime.beforeStopping(beforeStopping);
                    }));
  }

  /** Asks on the pool's context, and answers on the caller's. */
  public <T extends @Nullable Object> Future<T> fromHome(Supplier<Future<T>> question) {
    return pool.runtime.fromHome(question);
  }

  public Vertx vertx() {
    return pool.vertx();
  }

  public PoolOptions options() {
    return pool.runtime.options;
  }

  public boolean isOpen() {
    return core.isOpen();
  }

  public List<String> types() {
    return pool.types.handled();
  }

  public TaskOptions withDefaults(TaskOptions options) {
    return pool.types.withDefaults(options);
  }

  /** How many more tasks of this type would start at once; -1 if the pool is paused or closed. */
  public int spare(String type) {
    return core.spare(pool.types.lane(type));
  }

  public void setBacklogged(String type, boolean backlogged) {
    core.setBacklogged(pool.types.lane(type), backlogged);
  }

  public void setStored(PoolStats.Stored stored) {
    core.setStored(stored);
  }

  /** The type's defaults are not applied. Returns null if the pool is full or closed. */
  public @Nullable Guest offer(
      TaskOptions options, JsonObject payload, int earlierAttempts, Claim claim) {
    StoredJob job =
        new StoredJob(
            pool.types.handler(options.getType()),
            payload,
            new Controls(options, pool.types.lane(requireNonNull(options.getType())))
                .stored(earlierAttempts),
            claim);
    return core.offer(job) == null ? job : null;
  }

  public void reportLoaded(int tasks) {
    pool.runtime.report(
        new PoolEvent(PoolEvent.Kind.LOADED, "claimed from the store", Map.of("tasks", tasks)));
  }

  public void reportFailure(String reason) {
    pool.runtime.report(new PoolEvent(PoolEvent.Kind.LOAD_FAILED, reason, Map.of()));
  }

  public void reportLost(String id) {
    pool.runtime.report(
        new PoolEvent(
            PoolEvent.Kind.LOST,
            "the lease ran out, so this node's result is refused",
            Map.of("id", id)));
  }
}
