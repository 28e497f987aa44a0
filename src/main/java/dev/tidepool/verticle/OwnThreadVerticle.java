package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

import io.vertx.core.AsyncResult;
import io.vertx.core.Context;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Promise;
import io.vertx.core.ThreadingModel;
import io.vertx.core.VerticleBase;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A worker verticle with a thread to itself. Vert.x's worker pools never shrink, so each is
 * deployed with a private pool of one, which ends when it is undeployed. It works in turns and
 * sleeps between.
 */
abstract class OwnThreadVerticle extends VerticleBase {
  protected final PoolRuntime pool;

  /** A virtual-thread verticle needs no pool: it gets a new thread for each turn. */
  private final boolean virtual;

  private final Promise<Void> launched = Promise.promise();
  private final Promise<Void> dismissed = Promise.promise();

  /**
   * Counts down on {@link #start()} and when the call that deploys has returned, in either order.
   */
  private final AtomicInteger deploySteps = new AtomicInteger(2);

  /** Set by the first of the launch's success, its failure and {@link #stop()}. */
  private final AtomicBoolean claimed = new AtomicBoolean();

  // Written before the launch completes.
  private String poolName = "";
  private @Nullable ExecutorService standIn;
  private Supplier<Future<Void>> undeploy = Future::succeededFuture;

  private volatile @Nullable Thread thread;

  OwnThreadVerticle(PoolRuntime pool, boolean virtual) {
    this.virtual = virtual;
    this.pool = pool;
  }

  /** Runs on the verticle's thread, and returns when there is nothing to do. */
  protected abstract void turn();

  /**
   * Gets the verticle its thread. Call it, and expect the answer, on any thread that has entered
   * the supervisor's context: success comes on the new thread, so a surge need not queue for an
   * event loop.
   */
  final void launch(String role, Handler<AsyncResult<Void>> answer) {
    launched.future().onComplete(answer);
    String prefix = pool.options.getName() + "-" + role + "-";
    Slots slots = Slots.of(pool.vertx, prefix);
    int slot = slots.take();
    poolName = prefix + slot;
    Future<String> deployed;
    try {
      deployed = deploy();
    } catch (Throwable noThread) {
      slots.free(slot);
      launchFailed(noThread);
      return;
    }
    undeploy =
        () -> deployed.compose(id -> pool.vertx.undeploy(id).onComplete(gone -> slots.free(slot)));
    deployed.onFailure(
        cause -> {
          slots.free(slot);
          if (claimed.compareAndSet(false, true)) {
            launchFailed(cause);
          }
        });
    stepDeploy();
  }

  private Future<String> deploy() {
    Runnable release = virtual ? () -> {} : Internals.reserveThread(pool.vertx, poolName);
    Context previous = Internals.enter(pool.deployer());
    try {
      return pool.vertx.deployVerticle(
          this,
          virtual
              ? new DeploymentOptions().setThreadingModel(ThreadingModel.VIRTUAL_THREAD)
              : new DeploymentOptions()
                  .setThreadingModel(ThreadingModel.WORKER)
                  .setWorkerPoolName(poolName)
                  .setWorkerPoolSize(1));
    } finally {
      Internals.leave(pool.deployer(), previous);
      release.run();
    }
  }

  @Override
  public final Future<?> start() {
    stepDeploy();
    return Future.succeededFuture();
  }

  /**
   * After both steps, what Vert.x has left to do on this thread is queued ahead of the first turn.
   */
  private void stepDeploy() {
    if (deploySteps.decrementAndGet() == 0) {
      context.runOnContext(
          ignored ->
              runAtHome(
                  () -> {
                    if (claimed.compareAndSet(false, true)) {
                      launched.complete();
                    }
                  }));
    }
  }

  /** A closing Vert.x deploys nothing, yet accepted work must finish: a plain thread stands in. */
  private void launchFailed(Throwable cause) {
    if (pool.core.isOpen()) {
      launched.fail(cause);
      return;
    }
    ExecutorService plain =
        Executors.newSingleThreadExecutor(work -> new Thread(work, poolName + "-drain"));
    standIn = plain;
    try {
      plain.execute(() -> runAtHome(launched::complete));
    } catch (Throwable noThread) {
      launched.fail(noThread);
    }
  }

  final void requestTurn() {
    if (standIn != null) {
      standIn.execute(() -> runAtHome(this::turn));
    } else {
      context.runOnContext(ignored -> runAtHome(this::turn));
    }
  }

  /**
   * Whatever a callback starts during the turn belongs to the pool, not to this passing verticle.
   */
  private void runAtHome(Runnable action) {
    if (virtual) {
      Thread.currentThread().setName(poolName + "-virtual");
    }
    thread = Thread.currentThread();
    Context previous = Internals.enter(pool.home());
    try {
      action.run();
    } finally {
      Internals.leave(pool.home(), previous);
    }
  }

  /** Only known once launched. */
  final Thread ownThread() {
    return requireNonNull(thread);
  }

  /** Ends the thread once its turn is over. Call it on the supervisor's context. */
  final Future<Void> dismiss() {
    if (!dismissed.tryComplete()) {
      return Future.succeededFuture();
    } else if (standIn != null) {
      standIn.shutdown();
      return Future.succeededFuture();
    }
    return undeploy.get().otherwiseEmpty();
  }

  /**
   * Gives up on a turn that does not end. If it ever does, the thread ends too, Vert.x or no
   * Vert.x.
   */
  final void abandon() {
    dismiss();
    if (standIn == null && !virtual) {
      Internals.releaseThread(context);
    }
  }

  /**
   * Being undeployed by someone else closes the pool, which may still need this thread to drain.
   */
  @Override
  public final Future<?> stop() {
    if (!dismissed.future().isComplete()) {
      pool.close();
    }
    if (claimed.compareAndSet(false, true)) {
      runAtHome(() -> launchFailed(new IllegalStateException("undeployed while starting")));
      return Future.succeededFuture();
    }
    return standIn == null ? dismissed.future() : Future.succeededFuture();
  }
}
