package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.PoolStats;
import dev.tidepool.api.TaskStatus;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The pool's totals and times, and snapshots of them. */
final class Statistics {
  private static final long BETWEEN_MARKS = SECONDS.toNanos(5);

  long accepted;
  long rejected;
  long retried;
  PoolStats.@Nullable Stored stored;

  private final Figures figures = new Figures();
  private final Scheduler scheduler;
  private long intervalStart;
  private long olderMarkAt;
  private long newerMarkAt;

  Statistics(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  void started(Lane lane, long wait) {
    figures.waits.add(wait);
    lane.statistics.figures.waits.add(wait);
  }

  void finished(Lane lane, long run) {
    figures.runs.add(run);
    lane.statistics.figures.runs.add(run);
  }

  void settled(Lane lane, TaskStatus.State verdict) {
    figures.settled(verdict);
    lane.statistics.figures.settled(verdict);
  }

  void endInterval(long now) {
    figures.endInterval(now - intervalStart);
    for (Lane lane : scheduler.dispatcher.usedLanes) {
      boolean idle = lane.statistics.figures.endInterval(now - intervalStart);
      lane.downstream.renewConclusion();
      lane.tenants.endInterval();
      lane.statistics.used = !idle || lane.queued + lane.active > 0 || lane.downstream.hasNews();
    }
    scheduler.dispatcher.usedLanes.removeIf(lane -> !lane.statistics.used);
    intervalStart = now;
    if (now - newerMarkAt >= BETWEEN_MARKS) {
      scheduler.lanes.all().forEach(lane -> lane.statistics.mark());
      olderMarkAt = newerMarkAt;
      newerMarkAt = now;
    }
  }

  PoolStats.Type snapshot(Lane lane, long now) {
    return lane.statistics.snapshot(
        lane, stored, newerMarkAt - olderMarkAt, now - newerMarkAt, now);
  }

  /** The queued are the jobs that no worker is on its way to. */
  PoolStats snapshot(PoolStats.State state, int queued, boolean withTypes, long now) {
    long oldestWait = 0;
    Set<Downstream> atWork = new HashSet<>();
    for (Lane lane : scheduler.dispatcher.usedLanes) {
      oldestWait = Math.max(oldestWait, lane.oldestWait(now));
      if (lane.queued + lane.active > 0) {
        atWork.add(lane.downstream);
      }
    }
    long limits = atWork.stream().mapToLong(downstream -> downstream.limiter.limit()).sum();
    Map<String, PoolStats.Type> byType = new LinkedHashMap<>();
    Map<String, PoolStats.Downstream> shared = new LinkedHashMap<>();
    if (withTypes) {
      for (Downstream downstream : scheduler.lanes.downstreams()) {
        if (downstream.isShared()) {
          shared.put(downstream.name, Explanations.snapshot(downstream, scheduler, now));
        }
      }
      scheduler.lanes.all().forEach(lane -> byType.put(lane.type, snapshot(lane, now)));
    }
    WorkerSet workers = scheduler.workers;
    int active = workers.busy() + scheduler.queue.size() - queued;
    int size = Math.max(workers.size(), active);
    long ended = figures.succeeded + figures.failed + figures.cancelled + figures.released;
    return new PoolStats(
        scheduler.options.getName(),
        scheduler.node,
        state,
        size,
        active,
        size - active,
        scheduler.monitor.stuck,
        workers.min(),
        workers.max(),
        (int) Math.min(workers.max(), limits > 0 ? limits : scheduler.defaultLane().limit()),
        scheduler.monitor.limitReason,
        queued,
        (int) (accepted - ended - queued),
        accepted,
        figures.succeeded,
        figures.failed,
        figures.cancelled,
        rejected,
        retried,
        figures.released,
        figures.rate,
        figures.waitMs,
        figures.runMs,
        Math.max(Histogram.millis(oldestWait), stored == null ? 0 : (double) stored.oldestWaitMs()),
        Collections.unmodifiableMap(byType),
        Collections.unmodifiableMap(shared),
        stored);
  }
}
