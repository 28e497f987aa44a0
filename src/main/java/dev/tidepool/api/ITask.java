package dev.tidepool.api;

/** Blocking work without a result. */
@FunctionalInterface
public interface ITask {
  /** Runs on a worker thread. What it throws fails the task's future. */
  void executeTask() throws Throwable;
}
