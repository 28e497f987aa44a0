package dev.tidepool.bench;

import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.Gradient2Limit;
import com.netflix.concurrency.limits.limit.VegasLimit;
import com.netflix.concurrency.limits.limiter.BlockingLimiter;
import com.netflix.concurrency.limits.limiter.SimpleLimiter;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/**
 * One downstream behind Netflix's concurrency-limits, with its defaults and the same ceiling as the
 * other pools. Calls above the limit wait in a queue, where the library alone would refuse them.
 */
final class NetflixBulkhead {
  private final Executor queue = Executors.newSingleThreadExecutor();
  private final Executor threads = Executors.newCachedThreadPool();
  private final Limiter<Void> limiter;

  /** The algorithm is {@code vegas} or {@code gradient2}. */
  NetflixBulkhead(String algorithm) {
    Limit limit =
        algorithm.equals("vegas")
            ? VegasLimit.newBuilder().maxConcurrency(Pools.CEILING).build()
            : Gradient2Limit.newBuilder().maxConcurrency(Pools.CEILING).build();
    limiter = BlockingLimiter.wrap(SimpleLimiter.newBuilder().limit(limit).build());
  }

  /** The limiter is told of each attempt that was late or refused, as its manual asks. */
  void execute(Bulkheads.Attempt attempt) {
    Consumer<Limiter.Listener> run =
        permit -> {
          if (attempt.run()) {
            permit.onSuccess();
          } else {
            permit.onDropped();
          }
        };
    queue.execute(
        () -> {
          if (attempt.isInTime()) {
            Limiter.Listener permit = limiter.acquire(null).orElseThrow();
            threads.execute(() -> run.accept(permit));
          } else {
            attempt.run();
          }
        });
  }
}
