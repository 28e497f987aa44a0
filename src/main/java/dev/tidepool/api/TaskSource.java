package dev.tidepool.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a loader gets tasks from. All methods are called on one thread that belongs to this source,
 * so they may block and need no locks.
 */
@FunctionalInterface
public interface TaskSource<T extends ITask> {
  /**
   * Returns up to {@code max} tasks. After an empty list the loader waits for its polling timer;
   * after an exception it reports, backs off and asks again.
   */
  List<T> load(int max) throws Exception;

  /** Whether there will never be another task. Asked after each load. */
  default boolean isExhausted() {
    return false;
  }

  /** The timeout, key, retries and so on of a loaded task; null for none. */
  default @Nullable TaskOptions options(T task) {
    return null;
  }

  /**
   * Hears a task's outcome.
   *
   * @param failure null if it succeeded
   */
  default void finished(T task, @Nullable Throwable failure) throws Exception {}

  /** Gets back a task that never started, because the queue was cleared or the pool closed. */
  default void returned(T task) throws Exception {}

  /** The last call, after every loaded task has finished or been returned. */
  default void close() throws Exception {}
}
