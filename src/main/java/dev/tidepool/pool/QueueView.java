package dev.tidepool.pool;

import dev.tidepool.api.ITask;
import dev.tidepool.api.IWorkQueue;
import dev.tidepool.api.TaskHandle;
import dev.tidepool.verticle.Task;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** A pool's queue as an {@link IWorkQueue}. */
public record QueueView(Pool pool) implements IWorkQueue {
  @Override
  public @Nullable ITask getTask() {
    return pool.scheduler
        .removeNext()
        .<ITask>map(job -> job.body() instanceof ITask task ? task : job::run)
        .orElse(null);
  }

  @Override
  public TaskHandle<Void> addTask(ITask task) {
    return pool.submit(null, Task.Kind.ITASK, task, null);
  }

  @Override
  public boolean removeTask(ITask task) {
    return pool.scheduler.removeByBody(task);
  }

  @Override
  public int getTaskSize() {
    return pool.scheduler.queued();
  }

  @Override
  public Future<Integer> autoAddTask() {
    return pool.home.ask(pool.runtime.loaders::topUp);
  }

  @Override
  public int clearAllTask() {
    return pool.scheduler.clear();
  }
}
