package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.vertx.core.Context;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.ThreadingModel;
import io.vertx.core.VerticleBase;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * A worker verticle with a thread to itself. Vert.x's worker pools never shrink, so each has a
 * private pool of one, which ends when it is dismissed. It works in turns and sleeps between.
 *
 * <p>The thread is started before the deployment and does not depend on it. So it can work at once
 * in a burst, and also while Vert.x closes and deploys nothing.
 */
public abstract class OwnThreadVerticle extends VerticleBase {
  final PoolRuntime pool;

  private final boolean virtual;
  private final Slots slots;
  private final int slot;
  private final String poolName;
  private final Internals.PrivateThread own;
  private final Runnable turn = this::turn;
  private final Runnable turnAtHome = this::turnAtHome;
  private volatile @Nullable Thread thread;

  // Owned by this object's monitor.
  private @Nullable Future<String> deployed;
  private @Nullable Future<Void> dismissed;

  OwnThreadVerticle(PoolRuntime pool, String role, boolean virtual) {
    this.pool = pool;
    this.virtual = virtual;
    String prefix = pool.options.getName() + "-" + role + "-";
    slots = Slots.of(pool.vertx, prefix);
    slot = slots.take();
    poolName = prefix + slot;
    own = Internals.privateThread(pool.home.deployer(), poolName, virtual);
  }

  /** Runs on the verticle's thread, and returns when there is nothing to do. */
  abstract void turn();

  /** Starts the thread and runs the action on it, or throws. */
  final void launch(Runnable action) {
    try {
      own.executor().execute(() -> runAtHome(action));
    } catch (Throwable noThread) {
      release();
      throw noThread;
    }
  }

  /**
   * Call it on the verticle's thread, and end the turn. Vert.x's steps on that thread are then
   * queued ahead of the next turn, and not behind a task that may never end.
   */
  final synchronized Future<String> deploy() {
    if (deployed == null && dismissed == null) {
      DeploymentOptions options =
          virtual
              ? new DeploymentOptions().setThreadingModel(ThreadingModel.VIRTUAL_THREAD)
              : new DeploymentOptions()
                  .setThreadingModel(ThreadingModel.WORKER)
                  .setWorkerPoolName(poolName)
                  .setWorkerPoolSize(1);
      deployed =
          Future.succeededFuture()
              .compose(
                  ready ->
                      Internals.within(
                          pool.home.deployer(), () -> pool.vertx.deployVerticle(this, options)));
    }
    return requireNonNullElse(deployed, Future.failedFuture("it is not deployed"));
  }

  private void turnAtHome() {
    runAtHome(turn);
  }

  final void requestTurn() {
    execute(turnAtHome);
  }

  private boolean execute(Runnable action) {
    try {
      own.executor().execute(action);
      return true;
    } catch (RejectedExecutionException threadIsGone) {
      return false;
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

    Context previous = Internals.enter(pool.home.context());
    try {
      action.run();
    } finally {
      Internals.leave(pool.home.context(), previous);
    }
  }

  /** Only known once launched. */
  final Thread ownThread() {
    return requireNonNull(thread);
  }

  /**
   * Undeploys it, and ends the thread once its turn is over. Call it on the supervisor's context.
   */
  final synchronized Future<Void> dismiss() {
    if (dismissed == null) {
      Internals.ContextFuture<Boolean> idle = new Internals.ContextFuture<>(pool.home.deployer());
      if (!execute(() -> idle.settle(true, null))) {
        idle.settle(true, null);
      }

      Future<?> undeployed = deployed == null ? idle : deployed.compose(pool.vertx::undeploy);
      dismissed =
          Future.join(idle, undeployed)
              .onComplete(gone -> release())
              .<Void>mapEmpty()
              .otherwiseEmpty();
    }
    return dismissed;
  }

  /** Gives up on a turn that does not end. If it ever does, the thread ends too. */
  final void abandon() {
    dismiss();
    own.abandon().run();
  }

  private void release() {
    own.release().run();
    slots.free(slot);
  }
}
