package dev.tidepool.verticle;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.util.Guard;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The supervisor's context, which owns the pool's timers, its loaders and the state of its store.
 * Safe on any thread. Unlike Vert.x's own timers, these survive a full heap.
 */
public final class Home {
  private final String pool;
  private final Future<Void> ended;
  private volatile @Nullable Context context;
  private volatile @Nullable Context deployer;

  Home(String pool, Future<Void> ended) {
    this.pool = pool;
    this.ended = ended;
  }

  public void moveTo(Context supervisor) {
    deployer = Internals.withoutDeployment(supervisor);
    context = supervisor;
  }

  boolean exists() {
    return context != null;
  }

  public boolean isOf(Object deployment) {
    return deployment.equals(Internals.deploymentOf(context));
  }

  Context context() {
    return requireNonNull(context);
  }

  /** On the same event loop, but of no deployment. */
  Context deployer() {
    return requireNonNull(deployer);
  }

  /** Returns false if there is no home: before the start, or after Vert.x has closed. */
  public boolean run(Runnable action) {
    return Internals.tryRunOn(context, () -> Guard.run(action));
  }

  /** Asks there, and answers on the caller's context. */
  public <T extends @Nullable Object> Future<T> ask(Supplier<Future<T>> question) {
    Internals.ContextFuture<T> answer = new Internals.ContextFuture<>(Vertx.currentContext());
    if (!run(
        () ->
            Future.succeededFuture().compose(ready -> question.get()).onComplete(answer::settle))) {
      answer.tryFail(
          new PoolException(PoolException.Reason.CLOSED, "pool " + pool + " is not running"));
    }
    return answer;
  }

  /** Asks there and blocks. An event loop could be waiting for itself, and gets the fallback. */
  public <T> T await(Supplier<Future<T>> question, T fallback) {
    CompletableFuture<T> answer = new CompletableFuture<>();
    boolean asked =
        !Context.isOnEventLoopThread()
            && run(() -> question.get().otherwise(fallback).onSuccess(answer::complete));
    return asked ? answer.completeOnTimeout(fallback, 30, SECONDS).join() : fallback;
  }

  /** Returns what cancels the timer. */
  public Runnable after(long millis, Runnable action) {
    return Internals.schedule(context(), MILLISECONDS.toNanos(millis), 0, action);
  }

  /** Until the pool has ended. */
  public void every(long millis, Runnable action) {
    long nanos = MILLISECONDS.toNanos(millis);
    Runnable cancel = Internals.schedule(context(), nanos, nanos, action);
    ended.onComplete(over -> cancel.run());
  }

  public Future<Void> pause(long millis) {
    return Future.future(over -> after(millis, over::complete));
  }

  /** The future's outcome, or that failure if it takes longer. */
  public <T extends @Nullable Object> Future<T> within(
      long millis, Future<T> future, Supplier<Throwable> late) {
    Promise<T> first = Promise.promise();
    Runnable cancel = after(millis, () -> first.tryFail(late.get()));
    future.onComplete(done -> cancel.run()).onComplete(first::tryComplete, first::tryFail);
    return first.future();
  }

  /** A client, and what closes it with its sockets whatever they are waiting for. */
  public record Owned<T>(T client, Supplier<Future<Void>> close) {}

  /** Makes a client on the same event loop that no undeploy closes or waits for. */
  public <T> Owned<T> own(Supplier<T> make) {
    Context owner = Internals.withoutDeployment(deployer());
    return new Owned<>(Internals.within(owner, make), () -> Internals.closeAll(owner));
  }
}
