package dev.tidepool.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.api.ITask;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.Retry;
import dev.tidepool.api.TaskOptions;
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

  private final ThreadPoolManager tidepool;
  private final Executor shared;

  /** {@code tuned} is a JDK pool for each downstream; any other name is one pool for all. */
  Bulkheads(String name) throws Exception {
    boolean isTidepool = name.equals("tidepool");
    tidepool =
        isTidepool ? ThreadPoolManager.deploy(Vertx.vertx(), new PoolOptions()).await() : null;
    shared = isTidepool || name.equals("tuned") ? null : Pools.start(name);
  }

  /** Only {@code tuned} is told the best size and queue bound. A deadline of 0 is none. */
  Bulkhead forType(String type, long deadlineMs, int bestSize, int bestQueue) {
    if (tidepool != null) {
      TaskOptions options = new TaskOptions().setMaxAttempts(ATTEMPTS);
      if (deadlineMs > 0) {
        options.setDeadlineMs(deadlineMs);
      }
      return (call, then) ->
          tidepool
              .submit(type, call, options)
              .onComplete(outcome -> then.accept(outcome.succeeded()));
    }
    Executor pool =
        shared != null
            ? shared
            : new ThreadPoolExecutor(
                bestSize, bestSize, 0, MILLISECONDS, new LinkedBlockingQueue<>(bestQueue));
    long patience = deadlineMs > 0 ? MILLISECONDS.toNanos(deadlineMs) : Long.MAX_VALUE;
    return (call, then) -> new Attempts(pool, call, then, System.nanoTime(), patience).submit(1);
  }

  /** What a careful user writes around a plain pool: it skips what is late, and obeys a pause. */
  private record Attempts(
      Executor pool, ITask call, Consumer<Boolean> then, long sentAt, long patience) {
    void submit(int attempt) {
      try {
        pool.execute(() -> run(attempt));
      } catch (RejectedExecutionException full) {
        then.accept(false);
      }
    }

    private void run(int attempt) {
      try {
        if (isInTime()) {
          call.executeTask();
        }
      } catch (Throwable failure) {
        if (failure instanceof Retry retry && attempt < ATTEMPTS) {
          CompletableFuture.delayedExecutor(retry.delay().toMillis(), MILLISECONDS, Runnable::run)
              .execute(() -> submit(attempt + 1));
        } else {
          then.accept(false);
        }
        return;
      }
      then.accept(isInTime());
    }

    private boolean isInTime() {
      return System.nanoTime() - sentAt < patience;
    }
  }
}
