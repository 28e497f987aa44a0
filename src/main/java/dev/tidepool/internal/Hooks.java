package dev.tidepool.internal;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHook;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Hooks inside each other, the first outermost.
 *
 * @param origins the hook that was added for each of them, which made it for one submission
 * @param installed the pool's hooks as they are now; one that has left since is passed over
 */
record Hooks(List<TaskHook> all, List<TaskHook> origins, List<TaskHook> installed)
    implements TaskHook {
  /** Null for none. An object that several verticles have added runs once. */
  static @Nullable TaskHook of(List<TaskHook> installed) {
    List<TaskHook> distinct = installed.stream().distinct().toList();
    return distinct.isEmpty() ? null : new Hooks(distinct, distinct, installed);
  }

  @Override
  public void around(TaskContext task, ITask body) throws Throwable {
    around(0, task, body);
  }

  private void around(int index, TaskContext task, ITask body) throws Throwable {
    if (index == all.size()) {
      body.executeTask();
    } else if (!installed.contains(origins.get(index))) {
      around(index + 1, task, body);
    } else {
      all.get(index).around(task, () -> around(index + 1, task, body));
    }
  }

  /** One that throws fails its task, as it would on the worker. */
  @Override
  public TaskHook forSubmission() {
    try {
      return new Hooks(all.stream().map(TaskHook::forSubmission).toList(), origins, installed);
    } catch (RuntimeException failure) {
      return (task, body) -> {
        throw failure;
      };
    }
  }
}
