package dev.tidepool.internal;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.internal.Log;
import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.OwnThreadVerticle;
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

/**
 * The running pools of one Vert.x, and the order in which they and its verticles go when it closes.
 */
final class Application implements Shareable {

  private record Running(PoolService pool, Object front, String deploymentId) {}

  private final Vertx vertx;
  private final Map<String, Running> pools = new ConcurrentHashMap<>();

  /** The pools that verticles have asked for, started or not, by their options. */
  private final Map<JsonObject, PoolService> shared = new ConcurrentHashMap<>();

  private final AtomicBoolean hooked = new AtomicBoolean();
  private volatile boolean closing;

  private Application(Vertx vertx) {
    this.vertx = vertx;
  }

  static Application of(Vertx vertx) {
    return vertx
        .sharedData()
        .<String, Application>getLocalMap("dev.tidepool")
        .computeIfAbsent("application", key -> new Application(vertx));
  }

  /** See {@link Sharing#obtain}. */
  synchronized Map.Entry<PoolService, Optional<Sharing.Share>> share(
      PoolOptions options, Object instance, Object deployment) {
    PoolService known = shared.get(options.toJson());
    Optional<Sharing.Share> share =
        known == null ? Optional.empty() : known.sharing.join(instance, deployment);
    if (known != null && share.isPresent()) {
      return Map.entry(known, share);
    }
    PoolService made = new PoolService(vertx, options);
    if (known == null || !known.isAccepting() || known.isDraining()) {
      shared.put(options.toJson(), made);
      made.runtime.ended().onComplete(ended -> shared.values().remove(made));
    }
    return Map.entry(made, made.sharing.join(instance, deployment));
  }

  void add(PoolService pool, Object front, String deploymentId) {
    if (pools.putIfAbsent(pool.name, new Running(pool, front, deploymentId)) != null) {
      throw new IllegalStateException(
          "a pool named "
              + pool.name
              + " is already running; verticles share it if they give the same options; otherwise use ThreadPoolManager.find, or give this one another name");
    } else if (!hooked.getAndSet(true)) {
      Internals.beforeVertxCloses(vertx, this::close);
    }
  }

  void remove(PoolService pool) {
    pools.values().removeIf(running -> running.pool.equals(pool));
  }

  Optional<Object> find(String name) {
    return Optional.ofNullable(pools.get(name)).map(Running::front);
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
