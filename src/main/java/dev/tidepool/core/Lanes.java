package dev.tidepool.core;

import dev.tidepool.api.Sizing;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.sizing.RunTimes;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The pool's lanes by type and its downstreams by name, and the bounds of their limits. Those come
 * from the pool's options, the types' own and an operator's, in rising order of force.
 *
 * <p>A type that names no downstream has one of its own name. So an operator's word on a name holds
 * for the type and for the downstream that have it.
 */
final class Lanes {
  private static final int LONGEST_NAME = 64;

  private final Scheduler scheduler;
  private final int cores;
  private final Sizing sizing;
  private final Map<String, Lane> byType = new LinkedHashMap<>();

  /** All but those that a type has apart from its home. */
  private final Map<String, Downstream> byName = new LinkedHashMap<>();

  /** A store can name a type before it has a lane here. */
  private final Map<String, Overrides> overrides = new HashMap<>();

  Lanes(Scheduler scheduler, int cores, Sizing sizing) {
    this.scheduler = scheduler;
    this.cores = cores;
    this.sizing = sizing;
  }

  @Nullable Lane get(String type) {
    return byType.get(type);
  }

  Collection<Lane> all() {
    return byType.values();
  }

  @Nullable Downstream downstream(String name) {
    return byName.get(name);
  }

  Collection<Downstream> downstreams() {
    return byName.values();
  }

  Overrides overridesOf(String name) {
    return overrides.getOrDefault(name, Overrides.NONE);
  }

  List<String> overridesOfNoType() {
    return overrides.keySet().stream()
        .filter(name -> !byType.containsKey(name) && !byName.containsKey(name))
        .sorted()
        .toList();
  }

  Lane add(String type) {
    Lane lane = new Lane(scheduler, type, named(type));
    lane.downstream.lanes.add(lane);
    byType.put(type, lane);
    scheduler.dispatcher.shares.hasNamedTypes = byType.size() > 1;
    applyBounds(lane, null);
    return lane;
  }

  void configure(Lane lane, TypeOptions options) {
    lane.configure(options);
    String name = Objects.requireNonNullElse(options.getDownstream(), lane.type);
    if (!name.equals(lane.home.name)) {
      // This comes first, since it may end a found downstream of that name.
      scheduler.lines.forget(lane);
      Downstream home = named(name);
      lane.home.namedBy -= lane.home.name.equals(lane.type) ? 0 : 1;
      home.namedBy += home.name.equals(lane.type) ? 0 : 1;
      move(lane, home, home);
    }
    applyBounds(lane, null);
  }

  private Downstream named(String name) {
    return byName.computeIfAbsent(name, unused -> create(name, Downstream.Origin.NAMED));
  }

  private Downstream create(String name, Downstream.Origin origin) {
    return new Downstream(name, origin, cores, sizing, scheduler);
  }

  /** A new downstream for the types of a line, named after one of them. */
  Downstream found(String type) {
    String name = "line:" + type;
    for (int n = 2;
        name.length() > LONGEST_NAME || byName.containsKey(name) || byType.containsKey(name);
        n++) {
      name = "line:" + n;
    }
    Downstream downstream = create(name, Downstream.Origin.FOUND);
    byName.put(name, downstream);
    return downstream;
  }

  /** Makes the lane take its places at this downstream. Its running jobs go along. */
  void place(Lane lane, Downstream downstream) {
    if (lane.downstream != downstream) {
      move(lane, lane.home, downstream);
    }
  }

  /** Gives the lane a limit of its own, even if it names a downstream. */
  void release(Lane lane) {
    if (!lane.home.isNamed()) {
      place(lane, lane.home);
    } else if (lane.downstream.origin != Downstream.Origin.APART && !hasFloor(lane)) {
      place(lane, create(lane.type, Downstream.Origin.APART));
    }
  }

  private void move(Lane lane, Downstream home, Downstream downstream) {
    List<Downstream> touched = List.of(lane.home, lane.downstream, home, downstream);
    scheduler.dispatcher.move(
        lane, home, downstream, scheduler.workers.busyWorkers(), scheduler.now);
    for (Downstream each : touched) {
      if (each.lanes.members.isEmpty() && each.away.isEmpty()) {
        byName.remove(each.name, each);
      } else {
        applyBounds(each, null);
      }
    }
  }

  void override(String name, Overrides wanted) {
    Overrides before = overridesOf(name);
    overrides.put(name, wanted);
    overrides.remove(name, Overrides.NONE);
    if (wanted.equals(before)) {
      return;
    }
    String reason =
        wanted.paused() == before.paused() ? "an operator has changed the bounds of " + name : null;
    Lane lane = byType.get(name);
    Downstream downstream = byName.get(name);
    if (wanted.relearnings() > before.relearnings()) {
      relearn(lane, downstream);
    }
    if (lane != null) {
      applyBounds(lane, reason);
    }
    if (downstream != null) {
      applyBounds(downstream, reason);
    }
  }

  /** A type forgets with all that share its downstream, since they have learnt together. */
  private void relearn(@Nullable Lane named, @Nullable Downstream downstream) {
    List<Lane> lanes =
        Stream.concat(
                Stream.ofNullable(downstream),
                Stream.ofNullable(named).flatMap(lane -> Stream.of(lane.home, lane.downstream)))
            .flatMap(each -> Stream.concat(each.lanes.members.stream(), each.away.stream()))
            .distinct()
            .toList();
    lanes.forEach(scheduler.lines::forget);
    for (Downstream home : lanes.stream().map(lane -> lane.home).distinct().toList()) {
      home.forget();
      applyBounds(home, "an operator has made " + home.name + " learn again");
    }
    lanes.forEach(lane -> lane.timedRuns = new RunTimes());
    scheduler.jobs.endWaitsFor(lanes, scheduler.now);
  }

  /** Names that the map lacks have none. */
  void overrideAll(Map<String, Overrides> wanted) {
    Stream.concat(overrides.keySet().stream(), wanted.keySet().stream())
        .toList()
        .forEach(name -> override(name, wanted.getOrDefault(name, Overrides.NONE)));
  }

  /** With a reason, a change of the limit is published. */
  void applyBounds(Lane lane, @Nullable String reason) {
    Overrides byHand = overridesOf(lane.type);
    int max = byHand.max() > 0 ? byHand.max() : Math.max(lane.maxConcurrency, byHand.min());
    lane.cap = Math.min(Shares.ANY, max);
    lane.overrides = byHand;
    lane.paused = byHand.paused() && !scheduler.isDraining();
    if (hasFloor(lane) && lane.isAway()) {
      scheduler.lines.forget(lane);
    }
    applyBounds(lane.home, reason);
    if (lane.isAway()) {
      applyBounds(lane.downstream, reason);
    }
    if (lane.statistics.used) {
      scheduler.dispatcher.refresh(lane, scheduler.now);
    }
  }

  /** Such a type was promised places, so no line may hold it to fewer. */
  static boolean hasFloor(Lane lane) {
    return lane.minConcurrency > 1 || lane.overrides.min() > 0;
  }

  /**
   * A downstream may have as many as its types' caps together, and has the highest of their floors.
   */
  private void applyBounds(Downstream downstream, @Nullable String reason) {
    WorkerSet workers = scheduler.workers;
    long caps = 0;
    int floor = workers.min();
    int firmFloor = 0;
    for (List<Lane> lanes : List.of(downstream.lanes.members, downstream.away)) {
      for (Lane lane : lanes) {
        caps += lane.cap;
        floor = Math.max(floor, lane.minConcurrency);
        firmFloor = Math.max(firmFloor, lane.overrides.min());
      }
    }
    Overrides byHand = overridesOf(downstream.name);
    firmFloor = Math.max(firmFloor, byHand.min());
    int max = (int) Math.min(workers.max(), byHand.max() > 0 ? Math.min(caps, byHand.max()) : caps);
    int before = downstream.limiter.limit();
    downstream.limiter.setBounds(firmFloor > 0 ? firmFloor : floor, max, firmFloor > 0);
    downstream.overrides = byHand;
    boolean isUsed =
        downstream.lanes.members.stream()
            .anyMatch(lane -> lane.statistics.used || lane.type.equals(Lane.DEFAULT));
    if (reason != null && downstream.limiter.limit() != before && isUsed) {
      scheduler.monitor.announce(downstream, reason, scheduler.now);
    } else {
      downstream.conclude();
    }
    scheduler.dispatcher.refreshWithAway(downstream, scheduler.now);
  }
}
