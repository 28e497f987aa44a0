package dev.tidepool.api;

import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** The tasks that wait for a worker. Safe on any thread; no method blocks. */
public interface IWorkQueue {
  /**
   * Removes the task that would run next and hands it to the caller. Its future fails as cancelled.
   *
   * @return null if no task is ready to run
   */
  @Nullable ITask getTask();

  /** The same as submitting the task to the pool. */
  TaskHandle<Void> addTask(ITask task);

  /**
   * Removes one waiting submission of this object, whose future fails as cancelled. It searches the
   * queue; {@link TaskHandle#cancel()} does not have to.
   *
   * @return whether one was waiting
   */
  boolean removeTask(ITask task);

  /** How many tasks wait, those behind a delay or a key included. */
  int getTaskSize();

  /**
   * Asks every source to top the queue up to {@code loadSize} now.
   *
   * @return how many tasks that added
   */
  Future<Integer> autoAddTask();

  /**
   * Removes every waiting task. Their futures fail as cancelled, and sources get theirs back.
   *
   * @return how many were removed
   */
  int clearAllTask();
}
