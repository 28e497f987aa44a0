package dev.tidepool.core;

import dev.tidepool.api.RunningTask;
import dev.tidepool.util.PoolEvent;
import java.util.List;

/** What the scheduler needs from whatever runs it. Called on any thread, never under the lock. */
public interface Host {
  /** Call {@link Scheduler#beginWorkerStart()} soon. */
  void startWorkers();

  /** {@link Scheduler#nanosUntilTick()} has become sooner. */
  void rearmTimer();

  void report(PoolEvent event);

  /**
   * Every job has its outcome and every worker has ended, but for these, which ignore interrupts.
   */
  void closed(List<RunningTask> leftBehind);

  /** The last call: the pool is closed, and no task's body runs any more. */
  void terminated();
}
