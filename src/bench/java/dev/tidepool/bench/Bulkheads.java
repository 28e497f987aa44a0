package dev.tidepool.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.Vertx;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Consumer;

/** How each pool of {@link ServiceBench} takes the calls to one downstream. */
final class Bulkheads {
  /** Runs a call, and tells whether it succeeded. */
  interface Bulkhead {
    void submit(ITask call, Consumer<Boolean> then);
  }

  private static final int ATTEMPTS = 5;

  /** How often Tidepool tries a task that throws. The other pools retry only when throttled. */
  int attempts = ATTEMPTS;

  private final String name;
  private final ThreadPoolManager tidepool;
  private final Executor shared;

  /**
   * {@code tuned} is a JDK pool for each downstream, and {@code vegas} and {@code gradient2} a
   * limiter for each. "named" is Tidepool with all types on one downstream. Any other name is one
   * pool for all.
   */
  Bulkheads(String name) throws Exception {
    this.name = name;
    boolean isTidepool = name.matches("tidepool|named");
    tidepool =
        isTidepool ? ThreadPoolManager.deploy(Vertx.vertx(), new PoolOptions()).await() : null;
    shared = isTidepool || name.matches("tuned|vegas|gradient2") ? null : Pools.start(name);
  }

  /** Only {@code tuned} is told the best size and queue bound. A deadline of 0 is none. */
  Bulkhead forType(String type, long deadlineMs, int bestSize, int bestQueue) {
    if (tidepool != null) {
      if (name.equals("named")) {
        tidepool.register(type, new TypeOptions().setDownstream("shared"));
      }
      TaskOptions options = new TaskOptions().setMaxAttempts(attempts);
      if (deadlineMs > 0) {
        options.setDeadlineMs(deadlineMs);
      }
      return (call, then) ->
          tidepool
              .submit(type, call, options)
              .onComplete(outcome -> then.accept(outcome.succeeded()));
    }
    Consumer<Attempt> pool =
        shared != null
            ? on(shared)
            : name.equals("tuned")
                ? on(
                    new ThreadPoolExecutor(
                        bestSize, bestSize, 0, MILLISECONDS, new LinkedBlockingQueue<>(bestQueue)))
                : new NetflixBulkhead(name)::execute;
    long patience = deadlineMs > 0 ? MILLISECONDS.toNanos(deadlineMs) : Long.MAX_VALUE;
    return (call, then) -> new Attempt(pool, call, then, System.nanoTime(), patience, 1).submit();
  }

  private static Consumer<Attempt> on(Executor executor) {
    return attempt -> executor.execute(attempt::run);
  }

  /** What a careful user writes around a plain pool: it skips what is late, and obeys a pause. */
  record Attempt(
      Consumer<Attempt> pool,
      ITask call,
      Consumer<Boolean> then,
      long sentAt,
      long patience,
      int number) {
    void submit() {
      try {
        pool.accept(this);
      } catch (RejectedExecutionException full) {
        then.accept(false);
      }
    }

    /** Returns whether it succeeded in time. */
    boolean run() {
      try {
        if (isInTime()) {
          call.executeTask();
        }
      } catch (Throwable failure) {
        if (failure instanceof Retry retry && number < ATTEMPTS) {
          CompletableFuture.delayedExecutor(retry.delay().toMillis(), MILLISECONDS, Runnable::run)
              .execute(new Attempt(pool, call, then, sentAt, patience, number + 1)::submit);
        } else {
          then.accept(false);
        }
        return false;
      }
      boolean inTime = isInTime();
      then.accept(inTime);
      return inTime;
    }

    boolean isInTime() {
      return System.nanoTime() - sentAt < patience;
    }
  }
}
