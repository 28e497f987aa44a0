package dev.tidepool.pool;

import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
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
  private final Pool pool;
  private final PoolRuntime runtime;
  private final Promise<String> deployed = Promise.promise();
  private final Promise<Void> closed = Promise.promise();
  private final AtomicBoolean started = new AtomicBoolean();
  private final AtomicBoolean undeploying = new AtomicBoolean();
  private @Nullable Object prepared;
  private volatile Supplier<Future<?>> preparation = Future::succeededFuture;

  Supervision(Pool pool) {
    this.pool = pool;
    runtime = pool.runtime;
    runtime.ended.future().onComplete(ended -> undeploy());
  }

  /**
   * Makes the pool open a store at home before it listens, and wait for it at the end. Another
   * instance of the verticle may have asked for the same, which its {@code what} then equals.
   */
  public synchronized void attachStore(Object what, Supplier<Future<? extends Store>> open) {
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
    preparation = () -> open.get().onSuccess(this::opened);
  }

  private void opened(Store store) {
    pool.store = store;
    runtime.ended.future().onComplete(ended -> pool.home.run(store::close));
    if (pool.scheduler.isDraining()) {
      // The end may be past waiting for it, and it has claimed nothing.
      store.stop();
    } else {
      runtime.lastWords = store::stop;
    }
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
    } else if (!joins || pool.scheduler.isDraining()) {
      return Future.failedFuture(
          new IllegalStateException("pool " + pool.name + " was already started or closed"));
    }
    deployed.future().onComplete(answer::settle);
    return answer;
  }

  /**
   * The supervisor's {@code start()}.
   *
   * @param front what {@link Application#find} returns for this pool
   * @param creator the context on which a user deployed the supervisor, if any
   * @param join learns what operators have told the other nodes
   * @param listen opens the addresses
   */
  public Future<?> start(
      Context home,
      Object front,
      @Nullable Context creator,
      Supplier<Future<?>> join,
      Supplier<Future<?>> listen) {
    if (!started.getAndSet(true)) {
      deployed.complete(home.deploymentID());
    }
    Promise<Void> ready = Promise.promise();
    Application.of(pool.vertx)
        .add(pool, front, home)
        .compose(
            named -> {
              pool.home.moveTo(home);
              return preparation.get().map(true);
            })
        // A store answers on its client's context, whose consumers would outlive the supervisor.
        .compose(opened -> pool.home.ask(() -> join.get().map(true)))
        .compose(caughtUp -> pool.home.ask(() -> Future.all(runtime.start(), listen.get())))
        .<Void>mapEmpty()
        .recover(failure -> stop().transform(stopped -> Future.failedFuture(failure)))
        .onComplete(
            outcome ->
                home.runOnContext(
                    ignored -> finishStart(() -> ready.handle(outcome), home, creator)));
    return ready.future();
  }

  /** For a pool that lasts as long as Vert.x's own does, and plays no part in its close. */
  public void startWithoutSupervisor(Context home, Object front) {
    started.set(true);
    deployed.fail("it has no supervisor");
    Map<String, Object> undeployed = Application.of(pool.vertx).undeployed;
    undeployed.put(pool.name, front);
    runtime.ended.future().onComplete(over -> undeployed.remove(pool.name, front));
    pool.home.moveTo(home);
    runtime.start();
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
        .ended
        .future()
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
}
