package dev.tidepool.api;

/** Surrounds every attempt of every task on its worker thread, for logging context and clean-up. */
@FunctionalInterface
public interface TaskHook {
  /**
   * Must call {@code body.executeTask()} once. A failure of the body stands even if caught here.
   */
  void around(TaskContext task, ITask body) throws Throwable;
}
