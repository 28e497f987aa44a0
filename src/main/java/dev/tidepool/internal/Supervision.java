package dev.tidepool.internal;

import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The deployment of a pool's supervisor, from the start to the close. Safe on any thread.
 *
 * <p>The supervisor has no parent, since Vert.x would stop a child before its parent's {@code
 * stop()}, which may still need the pool. The verticles that made the pool own it instead: see
 * {@link Membership}.
 */
public final class Supervision {
  private final PoolService pool;
  private final PoolRuntime runtime;
  private final Promise<String> deployed = Promise.promise();
  private final Promise<Void> closed = Promise.promise();
  private final AtomicBoolean started = new AtomicBoolean();
  private final AtomicBoolean undeploying = new AtomicBoolean();
  private @Nullable Object prepared;
  private volatile Supplier<Future<?>> preparation = Future::succeededFuture;

  Supervision(PoolService pool) {
    this.pool = pool;
    runtime = pool.runtime;
    runtime.ended().onComplete(ended -> undeploy());
  }

  /**
   * Another instance of the verticle may have asked for the same, which its {@code what} then
   * equals.
   */
  synchronized void beforeListening(Object what, Supplier<Future<?>> action) {
    if (what.equals(prepared)) {
      return;
    } else if (started.get() || prepared != null) {
      throw new IllegalStateException(
          "pool "
              + pool.name
              + " has started"
              + (prepared == null
                  ? "; make it with create(), not deploy()"
                  : " with another store"));
    }
    prepared = what;
    preparation = action;
  }

  /**
   * Deploys the supervisor, for the calling verticle if there is one.
   *
   * @param joins whether to wait for another instance's deployment, if there is one
   */
  public Future<String> deploy(Deployable supervisor, boolean joins) {
    Context caller = pool.vertx.getOrCreateContext();
    Object owner = Internals.deploymentOf(caller);
    Internals.ContextFuture<String> answer = new Internals.ContextFuture<>(caller);
    if (!started.getAndSet(true)) {
      if (owner == null) {
        return pool.vertx.deployVerticle(supervisor).onComplete(deployed);
      }
      makeOwner(caller);
      Internals.within(
              Internals.withoutDeployment(caller), () -> pool.vertx.deployVerticle(supervisor))
          .onComplete(deployed);
    } else if (!joins || pool.isDraining()) {
      return Future.failedFuture(
          new IllegalStateException("pool " + pool.name + " was already started or closed"));
    }
    deployed.future().onComplete(answer::settle);
    return answer;
  }

  /**
   * The supervisor's {@code start()}.
   *
   * @param front what {@link #find} returns for this pool
   * @param creator the context on which a user deployed the supervisor, if any
   * @param listen opens the addresses; it is given a future for when the pool begins to drain
   */
  public Future<?> start(
      Context home,
      Object front,
      @Nullable Context creator,
      Function<Future<Void>, Future<?>> listen) {
    if (!started.getAndSet(true)) {
      deployed.complete(home.deploymentID());
    }
    Promise<Void> ready = Promise.promise();
    Application.of(pool.vertx)
        .add(pool, front, home)
        .compose(
            named -> {
              runtime.setHome(home);
              return preparation.get().map(true);
            })
        .compose(opened -> Future.all(runtime.start(), listen.apply(runtime.draining())))
        .<Void>mapEmpty()
        .recover(failure -> stop().transform(stopped -> Future.failedFuture(failure)))
        .onComplete(
            outcome ->
                home.runOnContext(
                    ignored -> finishStart(() -> ready.handle(outcome), home, creator)));
    return ready.future();
  }

  /** Vert.x makes the supervisor its creator's child within {@code finish}, which this undoes. */
  private void finishStart(Runnable finish, Context home, @Nullable Context creator) {
    Object parent = Internals.deploymentOf(creator);
    if (parent == null) {
      finish.run();
      return;
    }
    Internals.withoutUndeploying(
        parent,
        () -> {
          finish.run();
          if (Internals.disown(parent, home)) {
            makeOwner(creator);
          }
        });
  }

  private void makeOwner(@Nullable Context context) {
    Optional.ofNullable(pool.members.of(context)).ifPresent(pool.members::own);
  }

  /** The supervisor's {@code stop()}, which closes the pool unless that has asked for it. */
  public Future<?> stop() {
    boolean unasked = !undeploying.getAndSet(true);
    runtime.close(true);
    return runtime
        .ended()
        .onComplete(
            ended -> {
              Application.of(pool.vertx).remove(pool);
              if (unasked) {
                closed.tryComplete();
              }
            });
  }

  /** Stops admission at once. Completes, on no context, when the pool is drained and undeployed. */
  Future<Void> close(boolean withDeadline) {
    if (!started.getAndSet(true)) {
      deployed.fail("never started");
    }
    runtime.close(withDeadline);
    return closed.future();
  }

  /** The same, on the caller's context and after the outcomes of the caller's tasks. */
  public Future<Void> close() {
    Internals.ContextFuture<Void> answer = new Internals.ContextFuture<>(Vertx.currentContext());
    // Through the loop's queue, or a listener that is added late would overtake the outcomes there.
    close(true).onComplete(Context.isOnEventLoopThread() ? answer::settleInTurn : answer::settle);
    return answer;
  }

  Future<Void> closed() {
    return closed.future();
  }

  private void undeploy() {
    if (!undeploying.getAndSet(true)) {
      deployed.future().compose(pool.vertx::undeploy).onComplete(gone -> closed.tryComplete());
    }
  }

  /** What stands for the running pool of that name. */
  public static Optional<Object> find(Vertx vertx, String name) {
    return Application.of(vertx).find(name);
  }
}
