package dev.tidepool.core;

import dev.tidepool.api.PoolStats;
import dev.tidepool.sizing.Decision;
import org.jspecify.annotations.Nullable;

/** One type's totals and waits, and what was last said of its limit. */
final class LaneStatistics {
  /** The type's place in the order of registration. */
  final int index;

  /** Whether its lane is among {@link WorkQueue#usedLanes}. */
  boolean used;

  long succeeded;
  long failed;
  long cancelled;
  long rejected;
  long shed;
  long throttled;
  double storedWaitMs;
  Decision announced;
  long announcedAt = Long.MIN_VALUE / 2;

  /** Null while the type is idle, since it is large. */
  @Nullable Histogram waits;

  PoolStats.Times waitMs = Histogram.NONE;

  LaneStatistics(int index, Decision announced) {
    this.index = index;
    this.announced = announced;
  }

  PoolStats.Type snapshot(Lane lane, long now) {
    return new PoolStats.Type(
        lane.queued,
        lane.active,
        succeeded,
        failed,
        cancelled,
        rejected,
        shed,
        throttled,
        lane.limiter.limit(),
        lane.pace(),
        waitMs,
        Math.max(
            storedWaitMs,
            lane.ready() == 0 ? 0 : Histogram.millis(Math.max(0, now - lane.oldest().readyAt))),
        announced.describe(lane.type),
        lane.paused);
  }
}
