package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;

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
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A worker verticle with a thread to itself. Vert.x's worker pools never shrink, so each is
 * deployed with a private pool of one, which ends when it is undeployed. It works in turns and
 * sleeps between.
 */
abstract class OwnThreadVerticle extends VerticleBase {
  protected final PoolRuntime pool;

  private final Promise<Void> launched = Promise.promise();
  private final Promise<Void> dismissed = Promise.promise();
  private final Runnable turn = this::turnAtHome;
  private final Handler<Void> turnOnContext = ignored -> turn.run();

  /** Set by the first of the launch and {@link #stop()}, which may race when Vert.x undeploys. */
  private final AtomicBoolean claimed = new AtomicBoolean();

  // Written on the supervisor's context before the first turn is asked for.
  private @Nullable ExecutorService standIn;
  private Supplier<Future<Void>> undeploy = Future::succeededFuture;

  private volatile @Nullable Thread thread;

  OwnThreadVerticle(PoolRuntime pool) {
    this.pool = pool;
  }

  /** Runs on the verticle's thread, and returns when there is nothing to do. */
  protected abstract void turn();

  /** Gets the verticle its thread. Call it on the supervisor's context, where it also completes. */
  final Future<Void> launch(String role) {
    String prefix = pool.options.getName() + "-" + role + "-";
    Slots slots = Slots.of(pool.vertx, prefix);
    int slot = slots.take();
    DeploymentOptions options =
        new DeploymentOptions()
            .setThreadingModel(ThreadingModel.WORKER)
            .setWorkerPoolName(prefix + slot)
            .setWorkerPoolSize(1)
            // A turn runs many tasks, so its length means nothing. The pool reports stuck tasks
            // itself.
            .setMaxWorkerExecuteTime(Long.MAX_VALUE);
    try {
      pool.vertx
          .deployVerticle(this, options)
          .onComplete(
              deployed -> {
                if (deployed.succeeded() && claimed.compareAndSet(false, true)) {
                  Internals.detach(context, pool.home());
                  undeploy =
                      () ->
                          pool.vertx
                              .undeploy(deployed.result())
                              .onComplete(gone -> slots.free(slot));
                  launched.complete();
                } else {
                  slots.free(slot);
                  launchFailed(
                      prefix + slot,
                      deployed.failed()
                          ? deployed.cause()
                          : new IllegalStateException("undeployed"));
                }
              });
    } catch (Throwable noThread) {
      // The slot stays taken: Vert.x still holds a pool of that name.
      launchFailed(prefix + slot, noThread);
    }
    return launched.future();
  }

  /** A closing Vert.x deploys nothing, yet accepted work must finish: a plain thread stands in. */
  private void launchFailed(String name, Throwable cause) {
    if (pool.core.isOpen()) {
      launched.fail(cause);
      return;
    }
    ExecutorService plain =
        Executors.newSingleThreadExecutor(work -> new Thread(work, name + "-drain"));
    standIn = plain;
    try {
      plain.execute(() -> {});
      launched.complete();
    } catch (Throwable noThread) {
      launched.fail(noThread);
    }
  }

  final void requestTurn() {
    if (standIn != null) {
      standIn.execute(turn);
    } else {
      context.runOnContext(turnOnContext);
    }
  }

  /**
   * Whatever a callback starts during the turn belongs to the pool, not to this passing verticle.
   */
  private void turnAtHome() {
    thread = Thread.currentThread();
    Context previous = Internals.enter(pool.home());
    try {
      turn();
    } finally {
      Internals.leave(pool.home(), previous);
    }
  }

  /** Only known once a turn has begun. */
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
    if (standIn == null) {
      Internals.releaseThread(context);
    }
  }

  /**
   * Being undeployed by someone else closes the pool, which may still need this thread to drain.
   */
  @Override
  public final Future<?> stop() {
    if (claimed.compareAndSet(false, true)) {
      return Future.succeededFuture();
    }
    if (!dismissed.future().isComplete()) {
      pool.close();
    }
    return dismissed.future();
  }
}
