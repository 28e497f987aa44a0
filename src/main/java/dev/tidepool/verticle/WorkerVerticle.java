package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.core.Job;
import dev.tidepool.core.Worker;
import io.vertx.core.Context;
import org.jspecify.annotations.Nullable;

/** One worker: pulls jobs from the queue and runs each on its submitter's context. */
final class WorkerVerticle extends OwnThreadVerticle {
  private static final long TIME_SLICE = MILLISECONDS.toNanos(1);

  // Owned by the worker's thread.
  private long sinceYield;
  private boolean deployed;
  private boolean deploymentIsDue;

  final Worker worker =
      new Worker() {
        @Override
        protected void wake() {
          requestTurn();
        }

        @Override
        protected void retire() {
          // Vert.x ends its event loops right after its worker pool.
          if (isBorrowed) {
            pool.workers.retire(WorkerVerticle.this);
          } else {
            pool.home.run(() -> pool.workers.retire(WorkerVerticle.this));
          }
        }

        @Override
        protected Thread thread() {
          return ownThread();
        }

        @Override
        protected @Nullable Object run(Job job) throws Throwable {
          shareCarrier();
          return runInContext((Task) job);
        }

        @Override
        protected void attempted(Job job, long waitNanos, long runNanos) {
          sinceYield += runNanos;
          pool.observers.attempted(job.type(), waitNanos, runNanos);
        }

        @Override
        protected boolean wantsBreak() {
          if (!deployed && !deploymentIsDue) {
            deploymentIsDue = pool.workers.claimDeployment();
          }
          return deploymentIsDue;
        }
      };

  WorkerVerticle(PoolRuntime pool, boolean deployedFirst) {
    super(pool, "worker", pool.options.isVirtualThreads());
    deployed = deployedFirst;
  }

  @Override
  void turn() {
    boolean hasMore = worker.turn(pool.scheduler);
    if (deploymentIsDue) {
      deploymentIsDue = false;
      deployed = true;
      deploy();
    }
    if (hasMore) {
      requestTurn();
    }
  }

  /**
   * Nothing preempts a virtual thread, so a turn of tasks that never block would keep its carrier
   * for ever.
   */
  @SuppressWarnings("ThreadPriorityCheck")
  private void shareCarrier() {
    if (sinceYield > TIME_SLICE && pool.options.isVirtualThreads()) {
      sinceYield = 0;
      Thread.yield();
    }
  }

  private @Nullable Object runInContext(Task job) throws Throwable {
    if (isBorrowed && job.submitter == null) {
      try {
        return pool.hooks.run(job);
      } finally {
        job.attemptEnded();
      }
    }
    Context bodyContext = Internals.bodyContext(job.submitter, pool.home.context());
    Context previous = Internals.enter(bodyContext);
    try {
      ClassLoader loader = Internals.classLoader(job.submitter);
      if (loader != null && !bodyContext.equals(job.submitter)) {
        Thread.currentThread().setContextClassLoader(loader);
      }
      return job.mayStart() ? pool.hooks.run(job) : null;
    } finally {
      job.attemptEnded();
      Internals.leave(bodyContext, previous);
    }
  }
}
