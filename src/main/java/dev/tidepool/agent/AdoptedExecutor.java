package dev.tidepool.agent;

import static java.util.Objects.requireNonNull;

import dev.tidepool.ThreadPoolManager;
import dev.tidepool.pool.Pool;
import io.vertx.core.Context;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the executor of one of Vert.x's worker pools. Its commands go through an {@link
 * AdoptedPool}, or straight to its threads while there is none that accepts them.
 */
final class AdoptedExecutor extends AbstractExecutorService {
  final AdoptedVertx owner;
  final String name;
  final Settings.Mode mode;
  final VertxThreads threads;

  private volatile @Nullable AdoptedPool adopted;

  AdoptedExecutor(AdoptedVertx owner, String name, Settings.Mode mode, VertxThreads threads) {
    this.owner = owner;
    this.name = name;
    this.mode = mode;
    this.threads = threads;
  }

  /** Starts the pool. Call it on that context. */
  void attach(ThreadPoolManager manager, Context home) {
    AdoptedPool made = new AdoptedPool(this, manager);
    Pool.of(manager).runtime.lender = made;
    Pool.of(manager).supervision.startWithoutSupervisor(home, manager);
    made.startTimers();
    adopted = made;
  }

  ThreadPoolManager manager() {
    return requireNonNull(adopted).manager;
  }

  @Override
  public void execute(Runnable command) {
    AdoptedPool pool = adopted;
    if (pool == null || !pool.take(command)) {
      threads.original.execute(command);
    }
  }

  /** As on Vert.x's own pool, running calls are interrupted, and waiting ones never begin. */
  @Override
  public List<Runnable> shutdownNow() {
    List<Runnable> neverBegun = threads.shutdownNow();
    AdoptedPool pool = adopted;
    if (pool != null) {
      pool.close();
    }
    owner.closed(this);
    return neverBegun;
  }

  @Override
  public void shutdown() {
    shutdownNow();
  }

  @Override
  public boolean isShutdown() {
    return threads.original.isShutdown();
  }

  @Override
  public boolean isTerminated() {
    return threads.original.isTerminated();
  }

  @Override
  public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
    return threads.original.awaitTermination(timeout, unit);
  }
}
