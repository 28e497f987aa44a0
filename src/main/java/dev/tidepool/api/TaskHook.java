package dev.tidepool.api;

import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Surrounds every attempt of every task on its worker thread, for logging context and clean-up. */
@FunctionalInterface
public interface TaskHook {
  /**
   * Must call {@code body.executeTask()} once. A failure of the body stands even if caught here.
   */
  void around(TaskContext task, ITask body) throws Throwable;

  /**
   * Called on the submitter's thread, for the hook to use for that task. Tasks from a source or a
   * store have no submitter, and get this hook itself.
   */
  default TaskHook forSubmission() {
    return this;
  }

  /**
   * Carries a thread's value from each submitter to its worker, and puts the worker's own back
   * after. For SLF4J: {@code TaskHook.carrying(MDC::getCopyOfContextMap, MDC::setContextMap)}.
   */
  static <T extends @Nullable Object> TaskHook carrying(Supplier<T> get, Consumer<T> set) {
    return new TaskHook() {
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
    };
  }
}
