package dev.tidepool;

import dev.tidepool.api.ITask;
import dev.tidepool.api.IWorkQueue;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.verticle.PoolRuntime;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** A pool's queue as an {@link IWorkQueue}. */
final class QueueView implements IWorkQueue {
  private final PoolRuntime runtime;

  QueueView(PoolRuntime runtime) {
    this.runtime = runtime;
  }

  @Override
  public @Nullable ITask getTask() {
    return runtime
        .core
        .removeNext()
        .<ITask>map(job -> job.body() instanceof ITask task ? task : job::run)
        .orElse(null);
  }

  @Override
  public TaskHandle<Void> addTask(ITask task) {
    return new FutureJob<Void>(runtime, BodyJob.Kind.TASK, task, null).submit();
  }

  @Override
  public boolean removeTask(ITask task) {
    return runtime.core.removeByBody(task);
  }

  @Override
  public int getTaskSize() {
    return runtime.core.queued();
  }

  @Override
  public Future<Integer> autoAddTask() {
    return runtime.topUp();
  }

  @Override
  public int clearAllTask() {
    return runtime.core.clear();
  }
}
