package dev.tidepool.verticle;

import dev.tidepool.core.Job;
import dev.tidepool.core.Worker;
import io.vertx.core.Context;
import org.jspecify.annotations.Nullable;

/** A worker on a real thread, which runs each {@link Task} on its submitter's context. */
abstract class TaskWorker extends Worker {
  final PoolRuntime pool;

  TaskWorker(PoolRuntime pool) {
    this.pool = pool;
  }

  /** Only known once it has had a turn. */
  @Override
  public abstract Thread thread();

  /** Gives up on a task that does not end. If it ever does, the thread is free. */
  abstract void abandon();

  @Override
  protected @Nullable Object run(Job job) throws Throwable {
    Task task = (Task) job;
    Context bodyContext = Internals.bodyContext(task.submitter, pool.home.context());
    Context previous = Internals.enter(bodyContext);
    try {
      ClassLoader loader = Internals.classLoader(task.submitter);
      if (loader != null && !bodyContext.equals(task.submitter)) {
        Thread.currentThread().setContextClassLoader(loader);
      }
      return task.mayStart() ? pool.hooks.run(task) : null;
    } finally {
      task.attemptEnded();
      Internals.leave(bodyContext, previous);
    }
  }

  @Override
  protected void attempted(Job job, long waitNanos, long runNanos) {
    pool.observers.attempted(job.type(), waitNanos, runNanos);
  }
}
