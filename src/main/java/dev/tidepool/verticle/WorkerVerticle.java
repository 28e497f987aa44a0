package dev.tidepool.verticle;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHook;
import dev.tidepool.api.internal.CurrentTask;
import dev.tidepool.core.Job;
import dev.tidepool.core.Worker;
import io.vertx.core.Context;
import java.util.function.Supplier;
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
          pool.atHome(() -> pool.workers.retire(WorkerVerticle.this));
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

  private final Supplier<@Nullable TaskContext> currentTask = this::currentTask;

  WorkerVerticle(PoolRuntime pool, boolean deployedFirst) {
    super(pool, "worker", pool.options.isVirtualThreads());
    deployed = deployedFirst;
  }

  private @Nullable TaskContext currentTask() {
    return (Task) worker.current();
  }

  @Override
  void turn() {
    CurrentTask.OF_THREAD.set(currentTask);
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
    Context bodyContext = Internals.bodyContext(job.submitter, pool.home());
    Context previous = Internals.enter(bodyContext);
    try {
      ClassLoader loader = Internals.classLoader(job.submitter);
      if (loader != null && !bodyContext.equals(job.submitter)) {
        Thread.currentThread().setContextClassLoader(loader);
      }
      TaskHook hook = job.hook != null ? job.hook : pool.hook;
      return !job.mayStart() ? null : hook == null ? job.run() : new HookedBody(job).runUnder(hook);
    } finally {
      job.attemptEnded();
      Internals.leave(bodyContext, previous);
    }
  }

  /** Keeps the body's outcome, so that a hook cannot lose, forge or repeat it. */
  private static final class HookedBody implements ITask {
    private final Task job;
    private boolean called;
    private @Nullable Object result;
    private @Nullable Throwable failure;

    HookedBody(Task job) {
      this.job = job;
    }

    @Override
    public void executeTask() throws Throwable {
      if (called) {
        throw new IllegalStateException("the hook ran the task's body twice");
      }
      called = true;
      try {
        result = job.run();
      } catch (Throwable thrown) {
        failure = thrown;
        throw thrown;
      }
    }

    @Nullable Object runUnder(TaskHook hook) throws Throwable {
      hook.around(job, this);
      if (failure != null) {
        throw failure;
      } else if (!called) {
        throw new IllegalStateException("the hook did not run the task's body");
      }
      return result;
    }
  }
}
