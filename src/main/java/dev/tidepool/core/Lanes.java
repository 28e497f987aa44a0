package dev.tidepool.core;

import dev.tidepool.api.Sizing;
import dev.tidepool.sizing.Limiter;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The pool's lanes by type, and the bounds of their limits. Those come from the pool's options, the
 * type's own and an operator's, in rising order of force.
 */
final class Lanes {
  private final Scheduler scheduler;
  private final int cores;
  private final Limiter.Mode mode;
  private final Map<String, Lane> byType = new LinkedHashMap<>();

  /** A store can name a type before it has a lane here. */
  private final Map<String, Overrides> overrides = new HashMap<>();

  Lanes(Scheduler scheduler, int cores, Sizing sizing) {
    this.scheduler = scheduler;
    this.cores = cores;
    mode = Limiter.Mode.valueOf(sizing.name());
  }

  @Nullable Lane get(String type) {
    return byType.get(type);
  }

  Collection<Lane> all() {
    return byType.values();
  }

  Overrides overridesOf(String type) {
    return overrides.getOrDefault(type, Overrides.NONE);
  }

  Lane add(String type) {
    Lane lane = new Lane(scheduler, type, new Limiter(cores, mode));
    byType.put(type, lane);
    scheduler.queue.shares.hasNamedTypes = byType.size() > 1;
    applyBounds(lane, null);
    return lane;
  }

  void override(String type, Overrides wanted) {
    Overrides before = overridesOf(type);
    overrides.put(type, wanted);
    overrides.remove(type, Overrides.NONE);
    Lane lane = byType.get(type);
    if (lane != null && !wanted.equals(before)) {
      if (wanted.relearnings() > before.relearnings()) {
        lane.forget();
      }
      applyBounds(
          lane, wanted.paused() == before.paused() ? "an operator has overruled " + type : null);
    }
  }

  /** Types that the map lacks have none. */
  void overrideAll(Map<String, Overrides> wanted) {
    Stream.concat(overrides.keySet().stream(), wanted.keySet().stream())
        .toList()
        .forEach(type -> override(type, wanted.getOrDefault(type, Overrides.NONE)));
  }

  /** With a reason, a change of the limit is published. */
  void applyBounds(Lane lane, @Nullable String reason) {
    Overrides byHand = overridesOf(lane.type);
    WorkerSet workers = scheduler.workers;
    int before = lane.limiter.limit();
    int max = byHand.max() > 0 ? byHand.max() : Math.max(lane.maxConcurrency, byHand.min());
    int min = byHand.min() > 0 ? byHand.min() : Math.max(lane.minConcurrency, workers.min());
    lane.limiter.setBounds(min, Math.min(workers.max(), max), byHand.min() > 0);
    lane.overrides = byHand;
    lane.paused = byHand.paused() && !scheduler.isDraining();
    if (reason != null
        && lane.limiter.limit() != before
        && (lane.statistics.used || lane.type.equals(Lane.DEFAULT))) {
      scheduler.monitor.announce(lane, reason, scheduler.now);
    } else {
      lane.conclude();
    }
    if (lane.statistics.used) {
      scheduler.queue.refresh(lane, scheduler.now);
    }
  }
}
