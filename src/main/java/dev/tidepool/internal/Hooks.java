package dev.tidepool.internal;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHook;
import java.util.List;

/** Hooks inside each other, the first outermost. */
record Hooks(List<TaskHook> all) implements TaskHook {
  @Override
  public void around(TaskContext task, ITask body) throws Throwable {
    around(0, task, body);
  }

  private void around(int index, TaskContext task, ITask body) throws Throwable {
    if (index == all.size()) {
      body.executeTask();
    } else {
      all.get(index).around(task, () -> around(index + 1, task, body));
    }
  }

  /** One that throws fails its task, as it would on the worker. */
  @Override
  public TaskHook forSubmission() {
    try {
      return new Hooks(all.stream().map(TaskHook::forSubmission).toList());
    } catch (RuntimeException failure) {
      return (task, body) -> {
        throw failure;
      };
    }
  }
}
