package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.core.Job;
import org.jspecify.annotations.Nullable;

/** One worker: pulls jobs from the queue and runs each on its submitter's context. */
final class WorkerVerticle extends OwnThreadVerticle {
  private static final long TIME_SLICE = MILLISECONDS.toNanos(1);

  // Owned by the worker's thread.
  private long sinceYield;
  private boolean deployed;
  private boolean deploymentIsDue;

  final TaskWorker worker =
      new TaskWorker(pool) {
        @Override
        protected void wake() {
          requestTurn();
        }

        @Override
        protected void retire() {
          pool.home.run(() -> pool.workers.retire(WorkerVerticle.this));
        }

        @Override
        void abandon() {
          WorkerVerticle.this.abandon();
        }

        @Override
        public Thread thread() {
          return ownThread();
        }

        @Override
        protected @Nullable Object run(Job job) throws Throwable {
          shareCarrier();
          return super.run(job);
        }

        @Override
        protected void attempted(Job job, long waitNanos, long runNanos) {
          sinceYield += runNanos;
          super.attempted(job, waitNanos, runNanos);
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
}
