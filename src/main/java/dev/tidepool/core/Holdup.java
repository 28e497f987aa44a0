package dev.tidepool.core;

import dev.tidepool.api.PoolStats;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * Why a type's tasks do not start. It reads the allowances by which the {@link Dispatcher} decides,
 * and both the stats and a task's own page quote it.
 *
 * <p>Each text continues the type's name. It is null if nothing holds the tasks, as while a worker
 * is on its way to them.
 */
final class Holdup {
  private Holdup() {}

  /** Of all that wait, here or in the store. */
  static @Nullable String ofType(Lane lane, PoolStats.Backlog stored, long now) {
    if (lane.queued + stored.due() + stored.notDue() == 0) {
      return null;
    } else if (lane.paused || lane.ready + stored.due() > 0) {
      return ofReadyJobs(lane, now);
    }
    return lane.isInOutage(now)
        ? "puts off its retries while nearly every call fails"
        : "is held back by delays, backoffs or keys";
  }

  static @Nullable String ofReadyJobs(Lane lane, long now) {
    WorkerSet workers = lane.scheduler.workers;
    Downstream downstream = lane.downstream;
    if (lane.paused) {
      return "is paused";
    } else if (workers.paused) {
      return "finds the pool paused";
    } else if (lane.throttledUntil() > now) {
      return "is throttled";
    } else if (workers.busy() >= workers.max()) {
      return workers.max() == 1
          ? "finds the only worker busy"
          : "finds all " + workers.max() + " workers busy";
    } else if (lane.active >= lane.limit()) {
      return "is at its limit of " + lane.limit();
    } else if (downstream.lanes.keepsRoomFrom(lane)) {
      return "leaves the last places of " + downstream.name + " to quicker types";
    } else if (downstream.lanes.roomFor(lane) == 0 && downstream.active > lane.active) {
      return "finds " + downstream.name + " full, with " + largestHolder(downstream);
    } else if (Double.isFinite(lane.pace())) {
      BigDecimal pace = new BigDecimal(lane.pace(), new MathContext(3));
      return "may start " + pace.stripTrailingZeros().toPlainString() + " a second";
    } else if (downstream.runnable > 0
        && lane.scheduler.dispatcher.shares.keepsRoomFrom(downstream)) {
      return "leaves the last workers to other types";
    }
    return lane.ready > 0 && lane.tenants.runnable() == 0
        ? "keeps its last places for quieter tenants"
        : null;
  }

  private static String largestHolder(Downstream downstream) {
    Lane most =
        downstream.lanes.members.stream()
            .max(Comparator.comparingInt(lane -> lane.active))
            .orElseThrow();
    return most.type + " in " + most.active + " of its " + downstream.active + " places";
  }
}
