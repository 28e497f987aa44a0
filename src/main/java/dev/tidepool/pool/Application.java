package dev.tidepool.pool;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.util.Log;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.OwnThreadVerticle;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import io.vertx.core.shareddata.Shareable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The running pools of one Vert.x, and the order in which they and its verticles go when it closes.
 */
public final class Application implements Shareable {

  private record Running(Pool pool, Object front, String deploymentId) {}

  private final Vertx vertx;
  private final Map<String, Running> pools = new ConcurrentHashMap<>();

  /** The pools that verticles have asked for, started or not, by their options. */
  private final Map<JsonObject, Pool> shared = new ConcurrentHashMap<>();

  /** What stands for each pool that has no supervisor, by its name. */
  final Map<String, Object> undeployed = new ConcurrentHashMap<>();

  private final AtomicBoolean hooked = new AtomicBoolean();
  private volatile boolean closing;

  private Application(Vertx vertx) {
    this.vertx = vertx;
  }

  public static Application of(Vertx vertx) {
    return vertx
        .sharedData()
        .<String, Application>getLocalMap("dev.tidepool")
        .computeIfAbsent("application", key -> new Application(vertx));
  }

  /** A pool, and the verticle instance that owns it, unless it was asked for outside any. */
  public record Obtained(Pool pool, Membership.@Nullable Instance owner) {}

  /** A new pool or, for a verticle, the one that another has asked for with the same options. */
  public static Obtained obtain(Vertx vertx, PoolOptions options) {
    Context caller = Vertx.currentContext();
    return caller != null && caller.owner().equals(vertx) && Internals.deploymentOf(caller) != null
        ? of(vertx).share(options, caller)
        : new Obtained(new Pool(vertx, options), null);
  }

  private synchronized Obtained share(PoolOptions options, Context caller) {
    Pool known = shared.get(options.toJson());
    Membership.Instance owner = known == null ? null : known.members.of(caller);
    if (known != null && owner != null && known.members.own(owner)) {
      return new Obtained(known, owner);
    }
    Pool made = new Pool(vertx, options);
    if (known == null || !known.scheduler.isAccepting() || known.members.isEnding()) {
      shared.put(options.toJson(), made);
      made.runtime.ended.future().onComplete(ended -> shared.values().remove(made));
    }
    owner = requireNonNull(made.members.of(caller));
    made.members.own(owner);
    return new Obtained(made, owner);
  }

  /** Gives the pool its name, once a forerunner that is ending has let go of it. */
  Future<Void> add(Pool pool, Object front, Context home) {
    Running holder = pools.putIfAbsent(pool.name, new Running(pool, front, home.deploymentID()));
    if (holder == null) {
      if (!hooked.getAndSet(true)) {
        Internals.beforeVertxCloses(vertx, this::close);
      }
      return Future.succeededFuture();
    } else if (closing || !holder.pool.members.isEnding()) {
      return Future.failedFuture(
          new IllegalStateException(
              "a pool named "
                  + pool.name
                  + " is already running; different verticles share it if they give the same options, but one verticle cannot make it twice; use ThreadPoolManager.find, or give this one another name"));
    }
    Internals.ContextFuture<Void> free = new Internals.ContextFuture<>(home);
    holder.pool.supervision.closed().onComplete(free::settle);
    return free.compose(
        gone -> closing ? Future.failedFuture("Vert.x is closing") : add(pool, front, home));
  }

  void remove(Pool pool) {
    pools.values().removeIf(running -> running.pool.equals(pool));
  }

  /** What stands for the running pool of that name. */
  public Optional<Object> find(String name) {
    return Optional.ofNullable(pools.get(name)).map(Running::front).or(() -> findAdopted(name));
  }

  /** The same among the pools that stand in for Vert.x's own. */
  public Optional<Object> findAdopted(String name) {
    return Optional.ofNullable(undeployed.get(name));
  }

  boolean isClosing() {
    return closing;
  }

  /**
   * Vert.x would undeploy pools and verticles all at once. Here the tasks that were accepted finish
   * first, then the verticles stop while they can still use the pools, and then those close.
   */
  private Future<Void> close() {
    closing = true;
    List<Running> all = List.copyOf(pools.values());
    if (all.isEmpty()) {
      return Future.succeededFuture();
    }
    return Future.join(all.stream().map(running -> running.pool.runtime.stop()).toList())
        .transform(finished -> undeployVerticles(all.stream().map(Running::deploymentId).toList()))
        .transform(
            stopped ->
                Future.join(
                    all.stream().map(running -> running.pool.supervision.close(true)).toList()))
        .mapEmpty();
  }

  private Future<?> undeployVerticles(List<String> supervisors) {
    Map<String, Set<Deployable>> deployments = new HashMap<>(Internals.topLevelDeployments(vertx));
    supervisors.forEach(deployments::remove);
    deployments
        .values()
        .removeIf(verticles -> verticles.stream().anyMatch(OwnThreadVerticle.class::isInstance));
    return Future.join(
        deployments.keySet().stream()
            .map(
                id ->
                    vertx.undeploy(id).onFailure(failure -> Log.error("Undeploy failed", failure)))
            .toList());
  }
}
