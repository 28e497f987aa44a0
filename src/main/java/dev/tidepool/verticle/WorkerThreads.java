package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.core.Job;
import dev.tidepool.util.Failures;
import dev.tidepool.util.Guard;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Starts and ends the workers that the scheduler asks for. Safe on any thread. */
public final class WorkerThreads {
  /** The minimum, or at least so many, are deployed as they start. A surge works first. */
  private static final int DEPLOYED_AT_ONCE = 8;

  // Deploying costs more than starting a thread does, so late deployments wait out a surge and come
  // one by one.
  private static final long AFTER_SURGE = MILLISECONDS.toNanos(500);
  private static final long BETWEEN_DEPLOYMENTS = MILLISECONDS.toNanos(10);

  private final PoolRuntime pool;
  final Headroom headroom;
  private final Set<TaskWorker> alive = ConcurrentHashMap.newKeySet();
  private final Queue<Promise<Void>> awaitingSettled = new ConcurrentLinkedQueue<>();
  private final Slots borrowed = new Slots();
  private final AtomicInteger deploying = new AtomicInteger();
  private final AtomicLong nextDeploymentAt = new AtomicLong(System.nanoTime());
  private volatile @Nullable Throwable startFailure;

  WorkerThreads(PoolRuntime pool) {
    this.pool = pool;
    headroom = new Headroom(pool.options.getName());
  }

  Set<TaskWorker> all() {
    return alive;
  }

  /** Visits the jobs whose bodies run, without the scheduler's lock. */
  public void forEachRunning(Consumer<Job> visitor) {
    alive.forEach(worker -> Optional.ofNullable(worker.get()).ifPresent(visitor));
  }

  /**
   * Starts workers that the scheduler wants. Each new worker does the same before its first task,
   * so a surge spreads over the processors and costs its sender little.
   */
  void launchRequested() {
    for (int i = 0; i < 2 && pool.scheduler.beginWorkerStart(); i++) {
      try {
        launch();
      } catch (Throwable noThread) {
        headroom.growthFailed();
        startFailure = noThread;
        pool.scheduler.workerFailed(Failures.describe(noThread));
      }
    }
    tellIfSettled();
  }

  private void launch() {
    Lender lender = pool.lender;
    if (lender != null) {
      BorrowedWorker worker = new BorrowedWorker(pool, lender, borrowed.take());
      alive.add(worker);
      pool.scheduler.workerStarted(worker);
      return;
    }
    if (!pool.options.isVirtualThreads()) {
      headroom.beforeGrowthTo(alive.size() + 1);
    }
    boolean deployFirst = alive.size() < Math.max(DEPLOYED_AT_ONCE, pool.scheduler.minWorkers());
    nextDeploymentAt.set(System.nanoTime() + AFTER_SURGE);
    WorkerVerticle verticle = new WorkerVerticle(pool, deployFirst);
    verticle.launch(
        () -> {
          if (deployFirst) {
            deploy(verticle);
          }
          alive.add(verticle.worker);
          pool.scheduler.workerStarted(verticle.worker);
          launchRequested();
          Guard.run(pool::tickIfOverdue);
        });
  }

  /** The answer comes through an event loop, so the worker does not wait for it. */
  private void deploy(WorkerVerticle verticle) {
    deploying.incrementAndGet();
    verticle
        .deploy()
        .onComplete(
            deployed -> {
              deploying.decrementAndGet();
              tellIfSettled();
            });
  }

  /** Whether it is the calling worker's turn to be deployed. */
  boolean claimDeployment() {
    long due = nextDeploymentAt.get();
    long now = System.nanoTime();
    return now - due >= 0 && nextDeploymentAt.compareAndSet(due, now + BETWEEN_DEPLOYMENTS);
  }

  void giveBack(BorrowedWorker worker, int number) {
    alive.remove(worker);
    borrowed.free(number);
    pool.scheduler.workerEnded();
    tellIfSettled();
  }

  void retire(WorkerVerticle verticle) {
    alive.remove(verticle.worker);
    verticle
        .dismiss()
        .onComplete(
            ended -> {
              pool.scheduler.workerEnded();
              tellIfSettled();
            });
  }

  /**
   * Completes once no worker is being started or ended, and fails if not even one can be started.
   */
  public Future<Void> settled() {
    Promise<Void> settled = Promise.promise();
    awaitingSettled.add(settled);
    tellIfSettled();
    return settled.future();
  }

  private void tellIfSettled() {
    while (!awaitingSettled.isEmpty()
        && pool.scheduler.areWorkersSettled()
        && deploying.get() == 0) {
      Throwable failure = alive.isEmpty() ? startFailure : null;
      Promise<Void> settled = awaitingSettled.poll();
      if (settled != null) {
        settled.complete(
            null,
            failure == null
                ? null
                : new IllegalStateException("no worker could be started: " + failure, failure));
      }
    }
  }
}
