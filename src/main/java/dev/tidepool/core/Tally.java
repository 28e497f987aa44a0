package dev.tidepool.core;

import dev.tidepool.api.PoolStats;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Rates and times over the last full interval, and the snapshot made from them. Owned by the pool's
 * lock.
 */
final class Tally {
  final Histogram waits = new Histogram();
  final Histogram runs = new Histogram();

  PoolStats.@Nullable Stored stored;

  private final String pool;
  private final String node;
  private long intervalStart;
  private double rate;
  private PoolStats.Times waitMs = waits.drain();
  private PoolStats.Times runMs = runs.drain();

  Tally(String pool, String node) {
    this.pool = pool;
    this.node = node;
  }

  void endInterval(long now) {
    rate = Math.round(runs.count() * 1e10 / Math.max(1, now - intervalStart)) / 10.0;
    intervalStart = now;
    waitMs = waits.drain();
    runMs = runs.drain();
  }

  /** {@code claimed} jobs are still in the queue, but a worker is on its way to each. */
  PoolStats snapshot(
      PoolStats.State state,
      Lifecycle jobs,
      Crew crew,
      Regulator regulator,
      int claimed,
      long now) {
    Map<String, PoolStats.Type> types = new LinkedHashMap<>();
    long succeeded = 0;
    long failed = 0;
    long cancelled = 0;
    long rejected = jobs.malformed;
    for (Lane lane : jobs.queue.lanes()) {
      types.put(
          lane.type,
          new PoolStats.Type(
              lane.queued,
              lane.active,
              lane.succeeded,
              lane.failed,
              lane.cancelled,
              lane.rejected));
      succeeded += lane.succeeded;
      failed += lane.failed;
      cancelled += lane.cancelled;
      rejected += lane.rejected;
    }
    int active = crew.busy() + claimed;
    int workers = Math.max(crew.size(), active);
    int queued = jobs.queue.size() - claimed;
    Job oldest = jobs.queue.oldest(now, false);
    return new PoolStats(
        pool,
        node,
        state,
        workers,
        active,
        workers - active,
        regulator.stuck,
        crew.min,
        crew.max,
        regulator.limit(),
        regulator.reason(),
        queued,
        jobs.unsettled - queued,
        jobs.accepted,
        succeeded,
        failed,
        cancelled,
        rejected,
        jobs.retried,
        jobs.released,
        rate,
        waitMs,
        runMs,
        oldest == null ? 0 : Histogram.millis(now - oldest.since),
        Collections.unmodifiableMap(types),
        stored);
  }
}
