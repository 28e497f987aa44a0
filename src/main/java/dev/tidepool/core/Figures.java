package dev.tidepool.core;

import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskStatus;

/** The outcomes of a type or of the pool, and its rate and times over the last full interval. */
final class Figures {
  long succeeded;
  long failed;
  long cancelled;
  long released;
  double rate;
  PoolStats.Times waitMs = Histogram.NONE;
  PoolStats.Times runMs = Histogram.NONE;
  final Histogram waits = new Histogram();
  final Histogram runs = new Histogram();

  void settled(TaskStatus.State verdict) {
    switch (verdict) {
      case SUCCEEDED -> succeeded++;
      case FAILED -> failed++;
      case CANCELLED -> cancelled++;
      default -> released++;
    }
  }

  /** To one decimal. */
  static double perSecond(double count, long nanos) {
    return Math.round(count * 1e10 / Math.max(1, nanos)) / 10.0;
  }

  /** Returns whether nothing happened in it. */
  boolean endInterval(long length) {
    boolean idle = waits.count() + runs.count() == 0;
    rate = perSecond((double) runs.count(), length);
    waitMs = waits.drain();
    runMs = runs.drain();
    return idle;
  }
}
