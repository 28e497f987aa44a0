package dev.tidepool.core;

import dev.tidepool.api.RunningTask;
import dev.tidepool.util.PoolEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the scheduler needs from whatever runs it. Called on any thread, never under the lock. */
public interface Host {
  /** Call {@link Scheduler#beginWorkerStart()} soon. */
  void startWorkers();

  /** {@link Scheduler#nanosUntilTick()} has become sooner. */
  void rearmTimer();

  void report(PoolEvent event);

  /** A task has failed like one that was reported a moment ago. */
  default void countFailure() {}

  /** A submission was refused. Its type is null if it never became a job. */
  default void refused(String reason, @Nullable String type, @Nullable String tenant) {
    report(PoolEvent.refused(reason, type, tenant));
  }

  /**
   * Every job has its outcome and every worker has ended, but for these, which ignore interrupts.
   */
  void closed(List<RunningTask> leftBehind);

  /** The last call: the pool is closed, and no task's body runs any more. */
  void terminated();
}
