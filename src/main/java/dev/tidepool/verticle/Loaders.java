package dev.tidepool.verticle;

import dev.tidepool.api.ITask;
import dev.tidepool.api.LoadSummary;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TaskSource;
import dev.tidepool.core.JobSpec;
import dev.tidepool.core.Prefetch;
import dev.tidepool.util.PoolEvent;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** The loader verticles of a pool, one for each source. Owned by the supervisor's context. */
public final class Loaders {
  private final PoolRuntime pool;

  /** Each loader, and the end of its thread. */
  private final Map<LoaderVerticle<?>, Future<?>> loaders = new LinkedHashMap<>();

  Loaders(PoolRuntime pool) {
    this.pool = pool;
  }

  public <T extends ITask> Future<LoadSummary> add(
      TaskSource<T> source, BiFunction<@Nullable TaskOptions, Prefetch, JobSpec> specs) {
    if (!pool.scheduler.isAccepting() || pool.scheduler.isDraining()) {
      return Future.failedFuture(
          new PoolException(PoolException.Reason.CLOSED, "the pool is closed"));
    }
    LoaderVerticle<T> loader = new LoaderVerticle<>(pool, source, specs);
    loader.launch(() -> loader.deploy().onComplete(deployed -> loader.requestTurn()));
    Promise<Void> ended = Promise.promise();
    loaders.put(loader, ended.future());
    ended.future().onComplete(done -> loaders.remove(loader));

    loader
        .summary
        .future()
        .onComplete(over -> pool.home.run(() -> loader.dismiss().onComplete(ended)));
    return loader.summary.future();
  }

  public Future<Integer> topUp() {
    Future<Integer> total = Future.succeededFuture(0);
    for (LoaderVerticle<?> loader : loaders.keySet()) {
      total = total.compose(sum -> loader.topUp().map(added -> sum + added));
    }
    return total;
  }

  /** Completes when each source has heard its last outcomes. */
  Future<?> stop() {
    for (LoaderVerticle<?> loader : loaders.keySet()) {
      loader.interruptLoad();
      loader.nudge();
    }
    return Future.join(List.copyOf(loaders.values()));
  }

  /** Gives up on those that have not. */
  void abandon() {
    for (LoaderVerticle<?> loader : List.copyOf(loaders.keySet())) {
      loader.abandon();
      PoolException why =
          new PoolException(
              PoolException.Reason.CLOSED, "the source did not return within drainTimeoutMs");
      if (loader.summary.tryFail(why)) {
        pool.events.publishLast(
            new PoolEvent(PoolEvent.Kind.LOAD_FAILED, why.toString(), Map.of()));
      }
    }
  }
}
