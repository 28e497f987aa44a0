package dev.tidepool.internal;

import dev.tidepool.verticle.Internals;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The pool's own context, which owns the state of its store. Safe on any thread. */
public final class Home {
  private final PoolRuntime runtime;

  Home(PoolRuntime runtime) {
    this.runtime = runtime;
  }

  /** Runs the action there, if the context still exists. */
  public void run(Runnable action) {
    runtime.atHome(action);
  }

  /** Asks there, and answers on the caller's context. */
  public <T extends @Nullable Object> Future<T> ask(Supplier<Future<T>> question) {
    return runtime.fromHome(question);
  }

  /** Returns what cancels the timer. */
  public Runnable after(long millis, Runnable action) {
    return runtime.after(millis, action);
  }

  /** Until the pool has ended. */
  public void every(long millis, Runnable action) {
    Runnable cancel = runtime.every(millis, action);
    runtime.ended().onComplete(ended -> cancel.run());
  }

  public Future<Void> pause(long millis) {
    Promise<Void> over = Promise.promise();
    after(millis, over::complete);
    return over.future();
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
    Context owner = Internals.withoutDeployment(runtime.deployer());
    return new Owned<>(Internals.within(owner, make), () -> Internals.closeAll(owner));
  }
}
