package dev.tidepool.bus;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskStatus;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a store needs from its pool. */
public interface StoreLink {
  /** A store's claim on one task. */
  interface Claim {
    /** On the worker's thread. If it returns false, the task goes back without having run. */
    boolean mayStart();

    /** The body is over or never began. A QUEUED status means that the task is to run again. */
    void onLeft(TaskStatus status, long retryInMs);
  }

  /** A claimed task inside the pool. */
  interface Guest {
    void cancel();

    void handBack(boolean evenIfRunning);
  }

  static StoreLink of(Adaptable pool) {
    return pool.storeLink();
  }

  /**
   * Makes the pool open its store on its own context before it listens, and wait for it at the end.
   */
  void attach(Supplier<Future<DurableQueue>> open, Supplier<Future<?>> beforeStopping);

  /** Asks on the pool's context, and answers on the caller's. */
  <T extends @Nullable Object> Future<T> fromHome(Supplier<Future<T>> question);

  Vertx vertx();

  PoolOptions options();

  boolean isOpen();

  /** Those that have a handler. */
  List<String> types();

  TaskOptions withDefaults(TaskOptions options);

  /** How many more tasks of this type would start at once; -1 if the pool is paused or closed. */
  int spare(String type);

  void setBacklogged(String type, boolean backlogged);

  void setStored(PoolStats.Stored stored);

  /** The type's defaults are not applied. Returns null if the pool is full or closed. */
  @Nullable Guest offer(TaskOptions options, JsonObject payload, int earlierAttempts, Claim claim);

  void reportLoaded(int tasks);

  void reportFailure(String reason);

  void reportLost(String id);

  void reportExpired(int tasks);
}
