package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The verticles that use a pool. Each closes its connection pools in {@code stop()}, so undeploying
 * it first waits for the tasks that it has submitted. Safe on any thread.
 */
public final class Dependents {
  private static final Runnable NOT_YET = Dependents::freeNothing;

  private final PoolRuntime pool;

  /** Each deployment that waits for this pool, and what frees it. */
  private final Map<Object, Runnable> guarded = new ConcurrentHashMap<>();

  Dependents(PoolRuntime pool) {
    this.pool = pool;
  }

  private static void freeNothing() {}

  /** Notes the context of a submitter. */
  public void add(@Nullable Context submitter) {
    Object deployment = Internals.deploymentOf(submitter);
    if (deployment != null && !guarded.containsKey(deployment) && pool.scheduler.isAccepting()) {
      guard(
          deployment,
          deployment,
          () ->
              pool.await(job -> deployment.equals(Internals.deploymentOf(((Task) job).submitter))));
    }
  }

  /** Makes undeploying that deployment wait for these, before and after its {@code stop()}. */
  public void addOwner(
      Object deployment, Supplier<Future<Void>> before, Supplier<Future<Void>> after) {
    Supplier<Future<Void>> stop =
        () -> {
          Internals.afterStop(deployment, after);
          return before.get();
        };
    if (!guard(List.of(deployment), deployment, stop)) {
      Internals.afterStop(deployment, after);
    }
  }

  private boolean guard(Object key, Object deployment, Supplier<Future<Void>> action) {
    if (guarded.putIfAbsent(key, NOT_YET) != null) {
      return true;
    }
    Runnable free =
        Internals.beforeStop(
            deployment, () -> action.get().onComplete(done -> guarded.remove(key)));
    if (free == null) {
      guarded.remove(key);
    } else {
      guarded.replace(key, free);
    }
    return free != null;
  }

  /** The supervisor's context stands in for submitters that have none, and waits for no task. */
  void ignore(Context home) {
    guarded.put(requireNonNull(Internals.deploymentOf(home)), NOT_YET);
  }

  /** A closed pool must not be kept alive by the verticles that once used it. */
  void clear() {
    guarded.values().forEach(Runnable::run);
    guarded.clear();
  }
}
