package dev.tidepool.api.internal;

import dev.tidepool.api.ITask;
import dev.tidepool.api.TaskContext;
import dev.tidepool.api.TaskHook;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** See {@link TaskHook#carrying}. */
public record CarryingHook<T extends @Nullable Object>(Supplier<T> get, Consumer<T> set)
    implements TaskHook {
  @Override
  public void around(TaskContext task, ITask body) throws Throwable {
    body.executeTask();
  }

  @Override
  public TaskHook forSubmission() {
    T carried = get.get();
    return (task, body) -> {
      T own = get.get();
      set.accept(carried);
      try {
        body.executeTask();
      } finally {
        set.accept(own);
      }
    };
  }
}
