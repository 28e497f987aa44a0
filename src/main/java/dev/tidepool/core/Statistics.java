package dev.tidepool.core;

import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskStatus;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The pool's totals, its rates and times over the last full interval, and snapshots of them. */
final class Statistics {
  long accepted;
  long rejected;
  long retried;
  private PoolStats.@Nullable Stored stored;

  private final String pool;
  private final String node;
  private final WorkQueue queue;
  private final WorkerSet workers;
  private final Histogram waits = new Histogram();
  private final Histogram runs = new Histogram();
  private long succeeded;
  private long failed;
  private long cancelled;
  private long released;
  private long intervalStart;
  private double rate;
  private PoolStats.Times waitMs = Histogram.NONE;
  private PoolStats.Times runMs = Histogram.NONE;

  /** Each type's figures when it was last in use, so that a snapshot need not visit idle ones. */
  private final List<Map.Entry<String, PoolStats.Type>> types = new ArrayList<>();

  Statistics(String pool, String node, WorkQueue queue, WorkerSet workers) {
    this.pool = pool;
    this.node = node;
    this.queue = queue;
    this.workers = workers;
  }

  /** Notes the lane's figures. A new lane must have the next index. */
  void note(Lane lane, long now) {
    var entry = Map.entry(lane.type, lane.statistics.snapshot(lane, now));
    if (lane.statistics.index == types.size()) {
      types.add(entry);
    } else {
      types.set(lane.statistics.index, entry);
    }
  }

  void setStored(PoolStats.Stored counts, List<Lane> lanes, long now) {
    stored = counts;
    for (Lane lane : lanes) {
      double waitMs =
          (double) counts.types().getOrDefault(lane.type, PoolStats.Backlog.NONE).oldestWaitMs();
      if (waitMs != lane.statistics.storedWaitMs) {
        lane.statistics.storedWaitMs = waitMs;
        note(lane, now);
      }
    }
  }

  void started(Lane lane, long wait) {
    waits.add(wait);
    if (lane.statistics.waits == null) {
      lane.statistics.waits = new Histogram();
    }
    lane.statistics.waits.add(wait);
  }

  void finished(long run) {
    runs.add(run);
  }

  void settled(Lane lane, TaskStatus.State verdict) {
    if (verdict == TaskStatus.State.SUCCEEDED) {
      succeeded++;
      lane.statistics.succeeded++;
    } else if (verdict == TaskStatus.State.FAILED) {
      failed++;
      lane.statistics.failed++;
    } else if (verdict == TaskStatus.State.CANCELLED) {
      cancelled++;
      lane.statistics.cancelled++;
    } else {
      released++;
    }
  }

  void endInterval(long now) {
    rate = Math.round(runs.count() * 1e10 / Math.max(1, now - intervalStart)) / 10.0;
    intervalStart = now;
    waitMs = waits.drain();
    runMs = runs.drain();
    for (Lane lane : queue.usedLanes) {
      LaneStatistics own = lane.statistics;
      boolean hadStarts = own.waits != null && own.waits.count() > 0;
      own.waitMs = own.waits == null ? Histogram.NONE : own.waits.drain();
      if (!hadStarts && lane.queued + lane.active == 0 && !Monitor.hasNews(lane)) {
        note(lane, now);
        own.waits = null;
        own.used = false;
      }
    }
    queue.usedLanes.removeIf(lane -> !lane.statistics.used);
  }

  /**
   * Notes the figures now. The supplier is for outside the lock, as it makes a map of every type.
   *
   * @param queued the jobs that no worker is on its way to
   */
  Supplier<PoolStats> snapshot(
      PoolStats.State state, int queued, Monitor monitor, boolean withTypes, long now) {
    long oldestWait = 0;
    long limits = 0;
    for (Lane lane : queue.usedLanes) {
      oldestWait =
          lane.ready() == 0 ? oldestWait : Math.max(oldestWait, now - lane.oldest().readyAt);
      limits += lane.queued + lane.active > 0 ? lane.limiter.limit() : 0;
    }
    if (withTypes || limits == 0) {
      queue.usedLanes.forEach(lane -> note(lane, now));
    }
    List<Map.Entry<String, PoolStats.Type>> entries =
        withTypes ? new ArrayList<>(types) : List.of();
    Map<String, PoolStats.Type> byType = new LinkedHashMap<>();
    int active = workers.busy() + queue.size() - queued;
    int size = Math.max(workers.size(), active);
    PoolStats stats =
        new PoolStats(
            pool,
            node,
            state,
            size,
            active,
            size - active,
            monitor.stuck(),
            workers.min(),
            workers.max(),
            (int) Math.min(workers.max(), limits > 0 ? limits : types.get(0).getValue().limit()),
            monitor.limitReason(),
            queued,
            (int) (accepted - succeeded - failed - cancelled - released - queued),
            accepted,
            succeeded,
            failed,
            cancelled,
            rejected,
            retried,
            released,
            rate,
            waitMs,
            runMs,
            Math.max(
                Histogram.millis(oldestWait), stored == null ? 0 : (double) stored.oldestWaitMs()),
            Collections.unmodifiableMap(byType),
            stored);
    return () -> {
      entries.forEach(entry -> byType.put(entry.getKey(), entry.getValue()));
      return stats;
    };
  }
}
