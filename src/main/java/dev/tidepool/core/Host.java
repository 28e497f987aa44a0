package dev.tidepool.core;

import dev.tidepool.api.RunningTask;
import java.util.List;

/** What the core needs from whatever runs it. Called on any thread, never under the pool's lock. */
public interface Host {
  /** Call {@link PoolCore#beginWorkerStart()} soon. Not called while a worker is starting. */
  void startWorkers();

  /** {@link PoolCore#nanosUntilTick()} has become sooner. */
  void rearmTimer();

  void report(PoolEvent event);

  /** Logs, at a limited rate, a refusal or failure that has no sender to hear of it. */
  default void logUnheard(PoolEvent event) {}

  /** Every accepted job has its outcome, and no more will be accepted. */
  void drained();

  /** The last call: every worker has ended, but for these, whose tasks ignore interrupts. */
  void stopped(List<RunningTask> leftBehind);
}
