package dev.tidepool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskHandler;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.bus.DurableQueue;
import dev.tidepool.bus.StoreLink;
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

/** Serves a store from a pool. */
final class StoreHost implements StoreLink {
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

  StoreHost(ThreadPoolManager pool) {
    this.pool = pool;
    core = pool.runtime.core;
  }

  @Override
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

  @Override
  public <T extends @Nullable Object> Future<T> fromHome(Supplier<Future<T>> question) {
    return pool.runtime.fromHome(question);
  }

  @Override
  public Vertx vertx() {
    return pool.runtime.vertx;
  }

  @Override
  public PoolOptions options() {
    return pool.runtime.options;
  }

  @Override
  public boolean isOpen() {
    return core.isOpen();
  }

  @Override
  public List<String> types() {
    return pool.types.handled();
  }

  @Override
  public TaskOptions withDefaults(TaskOptions options) {
    return pool.types.withDefaults(options);
  }

  @Override
  public int spare(String type) {
    return core.spare(pool.types.lane(type));
  }

  @Override
  public void setBacklogged(String type, boolean backlogged) {
    core.setBacklogged(pool.types.lane(type), backlogged);
  }

  @Override
  public void setStored(PoolStats.Stored stored) {
    core.setStored(stored);
  }

  @Override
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

  @Override
  public void reportLoaded(int tasks) {
    pool.runtime.report(
        new PoolEvent(PoolEvent.Kind.LOADED, "claimed from the store", Map.of("tasks", tasks)));
  }

  @Override
  public void reportFailure(String reason) {
    pool.runtime.report(new PoolEvent(PoolEvent.Kind.LOAD_FAILED, reason, Map.of()));
  }

  @Override
  public void reportLost(String id) {
    pool.runtime.report(
        new PoolEvent(
            PoolEvent.Kind.LOST,
            "the lease ran out, so this node's result is refused",
            Map.of("id", id)));
  }

  @Override
  public void reportExpired(int tasks) {
    pool.runtime.report(
        new PoolEvent(
            PoolEvent.Kind.EXPIRED,
            "a node did not renew its leases, so its tasks are free to be claimed again",
            Map.of("tasks", tasks)));
  }
}
