package dev.tidepool.internal;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.internal.CarryingHook;
import dev.tidepool.verticle.Internals;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The verticles that own a pool. Each instance that asks for it has a share, and the pool closes
 * after the last. Safe on any thread.
 */
public final class Sharing {
  /** One instance's part. Its state is owned by the monitor of its {@link Sharing}. */
  public static final class Share {
    private final Object instance;
    private final Object deployment;
    private final List<TaskHook> hooks = new ArrayList<>();
    private boolean started;
    private volatile boolean left;

    private Share(Object instance, Object deployment) {
      this.instance = instance;
      this.deployment = deployment;
    }

    boolean hasLeft() {
      return left;
    }
  }

  private final PoolService pool;
  private final List<Share> shares = new ArrayList<>();

  /** Deployments whose undeploying has not begun, and those whose {@code stop()} has not ended. */
  private final Set<Object> staying = new HashSet<>();

  private final Set<Object> present = new HashSet<>();

  /** Those that were added outside a verticle. */
  private final List<TaskHook> ownHooks = new ArrayList<>();

  Sharing(PoolService pool) {
    this.pool = pool;
  }

  /**
   * A new pool or, for a verticle, the one that another instance has asked for with the same
   * options.
   */
  public static Map.Entry<PoolService, Optional<Share>> obtain(Vertx vertx, PoolOptions options) {
    Context caller = Vertx.currentContext();
    Object deployment =
        caller != null && caller.owner().equals(vertx) ? Internals.deploymentOf(caller) : null;
    return caller == null || deployment == null
        ? Map.entry(new PoolService(vertx, options), Optional.empty())
        : Application.of(vertx).share(options, Internals.instanceOf(caller), deployment);
  }

  /** Empty if the pool is closing, or this instance has asked before and so wants another. */
  Optional<Share> join(Object instance, Object deployment) {
    Share share = new Share(instance, deployment);
    synchronized (this) {
      if (pool.isDraining()
          || (!shares.isEmpty() && staying.isEmpty())
          || shares.stream().anyMatch(other -> other.instance.equals(instance))) {
        return Optional.empty();
      }
      shares.add(share);
      // Under this monitor, or the last owner could stop the pool before addOwner.
      if (!present.contains(deployment)) {
        staying.add(deployment);
      }
    }
    addOwner(deployment);
    return Optional.of(share);
  }

  /** Makes the pool stop before the last such deployment's {@code stop()}, and close after it. */
  void addOwner(Object deployment) {
    synchronized (this) {
      if (!present.add(deployment)) {
        return;
      }
      staying.add(deployment);
    }
    pool.runtime.dependents.addOwner(
        deployment, () -> beforeStop(deployment), () -> afterStop(deployment));
  }

  private Future<Void> beforeStop(Object deployment) {
    boolean last;
    synchronized (this) {
      staying.remove(deployment);
      last = staying.isEmpty();
      if (!last) {
        sharesOf(deployment).forEach(this::retire);
      }
    }
    return last ? pool.runtime.stop() : pool.runtime.awaitRunning();
  }

  private List<Share> sharesOf(Object deployment) {
    return shares.stream().filter(share -> share.deployment.equals(deployment)).toList();
  }

  /** Its handlers and hooks give way to those of the instances that stay. */
  private void retire(Share share) {
    shares.remove(share);
    installHooks();
    pool.types.withdraw(share);
    // Last, so that a type is never seen as abandoned while another instance has it.
    share.left = true;
  }

  private Future<Void> afterStop(Object deployment) {
    boolean last;
    synchronized (this) {
      staying.remove(deployment);
      present.remove(deployment);
      last = present.isEmpty();
      if (!staying.isEmpty()) {
        // A deployment that failed had no stop.
        sharesOf(deployment).forEach(this::retire);
      }
    }
    // When all of Vert.x closes, other verticles may need the pool for longer than its owners do.
    return last && !Application.of(pool.vertx).isClosing()
        ? pool.supervision.close(true)
        : Future.succeededFuture();
  }

  /** Whether this is the share's first call to start the pool. */
  public synchronized boolean starts(Share share) {
    boolean first = !share.started;
    share.started = true;
    return first;
  }

  /** For an explicit close. Returns whether no other instance still uses the pool. */
  public synchronized boolean leave(Share share) {
    if (shares.stream().allMatch(share::equals)) {
      return true;
    }
    retire(share);
    if (sharesOf(share.deployment).isEmpty()) {
      staying.remove(share.deployment);
      present.remove(share.deployment);
    }
    return false;
  }

  public synchronized void addHook(@Nullable Share share, TaskHook hook) {
    (share == null ? ownHooks : share.hooks).add(hook);
    installHooks();
  }

  /**
   * Each instance adds the same hooks, which must run once: its first of a class is the others'
   * first too.
   */
  private void installHooks() {
    Map<Object, TaskHook> distinct = new LinkedHashMap<>();
    for (Share share : shares) {
      Map<Class<?>, Integer> seen = new HashMap<>();
      share.hooks.forEach(
          hook ->
              distinct.putIfAbsent(
                  List.of(origin(hook), seen.merge(origin(hook), 1, Integer::sum)), hook));
    }
    List<TaskHook> all = Stream.concat(distinct.values().stream(), ownHooks.stream()).toList();
    pool.runtime.hook = all.isEmpty() ? null : new Hooks(all);
  }

  /** The class of the user's own code in it. */
  private static Class<?> origin(TaskHook hook) {
    return hook instanceof CarryingHook<?> carrying ? carrying.get().getClass() : hook.getClass();
  }
}
