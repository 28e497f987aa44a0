package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.sizing.Decision;
import dev.tidepool.sizing.Observation;
import dev.tidepool.util.PoolEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the running tasks, downstream by downstream. It shows each limiter what they are doing,
 * and reports changed limits, stuck tasks and starvation.
 */
final class Monitor {
  /** A stalled type gets one more place this long after its last start. */
  private static final long STALL_PATIENCE = 1_000_000_000;

  /** The longest time between two looks at the running tasks. */
  static final long PERIOD = MILLISECONDS.toNanos(250);

  private static final long SHORTEST_PERIOD = MILLISECONDS.toNanos(1);

  /** The longest while it is open whether types that stand in one line should share it. */
  private static final long PERIOD_AT_A_LINE = MILLISECONDS.toNanos(20);

  /** How long a body may take to return after its interrupt before it is stuck. */
  private static final long ABORT_GRACE = SECONDS.toNanos(1);

  private static final long LEAST_STARVATION = SECONDS.toNanos(3);
  private static final long BETWEEN_NEWS = SECONDS.toNanos(1);

  /** One downstream at one look: its busy workers, and those of its types that are looked at. */
  private static final class Use {
    final List<Worker> workers = new ArrayList<>();
    final Set<Lane> lanes = new LinkedHashSet<>();
  }

  private final Dispatcher dispatcher;
  private final WorkerSet workers;

  /** Null unless the pool learns its limits. */
  private final @Nullable Lines lines;

  private final Host host;
  private final Effects effects;
  private final int cores;
  private final long stuckAfter;

  /** How many workers to have for limits that are about to rise. */
  int standby;

  int stuck;

  /** The latest news of any limit. */
  String limitReason;

  private long lookedAt;
  private long lookedAtAllAt;
  private long lastRun;
  private long movedAt;
  private long starvationReportedFor = -1;

  Monitor(
      PoolOptions options,
      int cores,
      Dispatcher dispatcher,
      WorkerSet workers,
      Lines lines,
      Host host,
      Effects effects) {
    this.dispatcher = dispatcher;
    this.workers = workers;
    this.lines = options.getSizing() == Sizing.ADAPTIVE ? lines : null;
    this.host = host;
    this.effects = effects;
    this.cores = cores;
    stuckAfter = MILLISECONDS.toNanos(options.getStuckAfterMs());
    limitReason =
        options.getSizing() != Sizing.ADAPTIVE
            ? "demand sizing allows the maximum"
            : "the starting limit";
  }

  long nextLookAt() {
    return Math.min(
        lookedAtAllAt + PERIOD, Math.max(lookedAt + SHORTEST_PERIOD, dispatcher.nextLookAt));
  }

  void started(long now) {
    movedAt = now;
  }

  void finished(Worker worker, long now) {
    movedAt = now;
    if (worker.stuck) {
      worker.stuck = false;
      stuck--;
    } else {
      lastRun = worker.ran;
    }
  }

  /** Tasks that started after {@code seenAt} were not there when the activities were noted. */
  void look(List<Worker> busy, long seenAt, long wallClock, long now) {
    boolean atAll = now - lookedAtAllAt >= PERIOD;
    lookedAtAllAt = atAll ? now : lookedAtAllAt;
    lookedAt = now;
    boolean watchesLine =
        lines != null
            && lines.look(busy.stream().filter(worker -> worker.since <= seenAt).toList(), now);
    dispatcher.nextLookAt = watchesLine ? now + PERIOD_AT_A_LINE : Heap.NEVER;
    // Between the looks at all, the cost must not grow with the number of types in use.
    Map<Downstream, Use> uses = new LinkedHashMap<>();
    for (Lane lane : atAll ? dispatcher.usedLanes : List.<Lane>of()) {
      uses.computeIfAbsent(lane.downstream, unused -> new Use()).lanes.add(lane);
    }
    for (Worker worker : busy) {
      checkStuck(worker, now);
      Use use = uses.computeIfAbsent(worker.lane().downstream, unused -> new Use());
      use.workers.add(worker);
      use.lanes.add(worker.lane());
    }
    int computingTasks = 0;
    int computingDownstreams = 0;
    long turnLengths = 0;
    for (Map.Entry<Downstream, Use> entry : uses.entrySet()) {
      Downstream downstream = entry.getKey();
      int computing = count(entry.getValue().workers, Worker::isComputing);
      downstream.steadilyComputing = Math.min(downstream.computing, computing);
      downstream.computing = computing;
      computingTasks += downstream.steadilyComputing;
      computingDownstreams += Math.min(1, downstream.steadilyComputing);
      turnLengths |= downstream.limiter.wantedTurnLength();
    }
    standby = 0;
    for (Map.Entry<Downstream, Use> entry : uses.entrySet()) {
      Downstream downstream = entry.getKey();
      Use use = entry.getValue();
      if (atAll || downstream.limiter.nextLookAt(downstream.wanted()) <= now) {
        // An even share of the processors, or more if the other downstreams leave more.
        int sharing = computingDownstreams + (downstream.steadilyComputing > 0 ? 0 : 1);
        int processors =
            Math.max(
                (cores + sharing - 1) / sharing,
                cores - computingTasks + downstream.steadilyComputing);
        downstream.limiter.look(observe(downstream, use, processors, turnLengths, wallClock, now));
        use.lanes.forEach(lane -> lane.turnedAway = 0);
        if (now - downstream.announcedAt >= BETWEEN_NEWS && downstream.hasNews()) {
          announce(downstream, null, now);
        }
      }
      if (downstream.lanes.members.size() > 1) {
        downstream.ramp.look(
            downstream.active,
            downstream.limiter.decision().limit(),
            longestLine(use.workers) > 1,
            downstream.lanes.demands.modestRun,
            now);
      }
      dispatcher.reweigh(downstream, use.lanes, now);
      standby += downstream.limiter.standby();
    }
    dispatcher.shares.reweighIfDue(now);
    checkStarvation(now);
  }

  private Observation observe(
      Downstream downstream, Use use, int processors, long turnLengths, long wallClock, long now) {
    List<Worker> own = use.workers;
    long[] computingSince =
        own.stream().filter(Worker::isComputing).mapToLong(worker -> worker.since).toArray();
    downstream.parents = count(own, Worker::seemsToWaitForChild);
    downstream.stalled = downstream.lanes.members.size() > 1 ? stalledLane(use, now) : null;
    dispatcher.shares.open(now);
    // A higher limit would mostly go to the longest queue, so only that one can make it urgent.
    Lane longest = Collections.max(use.lanes, Comparator.comparingInt(lane -> lane.ready));
    boolean isUrgent = longest.ready > 0 && Deadlines.isUrgent(longest.tenants.oldest(), now);
    boolean lacksWorkers = dispatcher.shares.roomFor(downstream) == 0;
    boolean isHeldBack =
        !workers.paused
            && use.lanes.stream()
                .filter(lane -> lane.ready > 0 && !lane.paused)
                .anyMatch(lane -> lacksWorkers || downstream.lanes.keepsRoomFrom(lane));
    return new Observation(
        now,
        wallClock,
        own.size(),
        computingSince,
        count(own, worker -> worker.activity == Worker.Activity.PARKED) == own.size(),
        longestLine(own),
        downstream.parents,
        workers.paused ? 0 : downstream.wanted(),
        isUrgent,
        isHeldBack,
        processors,
        turnLengths,
        dispatcher.shares.members.size());
  }

  /** Among other types' finishing tasks, the limiter would not see that one type has stalled. */
  private static @Nullable Lane stalledLane(Use use, long now) {
    for (Lane lane : use.lanes) {
      if (lane.runnable > 0
          && lane.isStalled(now)
          && now - lane.turn >= STALL_PATIENCE
          && use.workers.stream()
              .filter(worker -> worker.lane() == lane)
              .allMatch(worker -> worker.activity == Worker.Activity.PARKED)) {
        return lane;
      }
    }
    return null;
  }

  private static int longestLine(List<Worker> own) {
    return lineLengths(own).max().orElse(0);
  }

  private static IntStream lineLengths(List<Worker> busy) {
    Map<Integer, Integer> lines = new HashMap<>();
    for (Worker worker : busy) {
      if (worker.isInLine()) {
        lines.merge(worker.line, 1, Integer::sum);
      }
    }
    return lines.values().stream().mapToInt(Integer::intValue);
  }

  static Scheduler.Crowd crowd(List<Worker> busy, int cores) {
    int computing = count(busy, Worker::isComputing);
    return new Scheduler.Crowd(
        busy.size(),
        lineLengths(busy).filter(length -> length > 1).sum()
            + (computing >= cores ? computing : 0));
  }

  private static int count(List<Worker> own, Predicate<Worker> chosen) {
    int count = 0;
    for (Worker worker : own) {
      count += chosen.test(worker) ? 1 : 0;
    }
    return count;
  }

  /** Publishes the downstream's limit, with this reason or else with the limiter's own. */
  void announce(Downstream downstream, @Nullable String reason, long now) {
    Decision before = downstream.announced;
    downstream.conclude();
    downstream.announcedAt = now;
    limitReason = reason != null ? reason : downstream.conclusion;
    effects.report(
        PoolEvent.Kind.LIMIT_CHANGED,
        limitReason,
        Map.of(
            "type",
            downstream.lanes.members.get(0).type,
            "downstream",
            downstream.name,
            "from",
            before.limit(),
            "to",
            downstream.announced.limit()));
  }

  private void checkStuck(Worker worker, long now) {
    boolean ignoresAbort =
        requireNonNull(worker.job).aborted && now - worker.abortedAt >= ABORT_GRACE;
    if (worker.stuck || !(ignoresAbort || now - worker.since >= stuckAfter)) {
      return;
    }
    worker.stuck = true;
    stuck++;
    Supplier<RunningTask> task = worker.describe(now, true);
    String why =
        ignoresAbort
            ? "a task goes on running after its interrupt"
            : "a task has run longer than stuckAfterMs";
    effects.call(
        () -> host.report(new PoolEvent(PoolEvent.Kind.STUCK, why, task.get().toJson().getMap())));
  }

  private void checkStarvation(long now) {
    boolean still = now - movedAt >= Math.max(LEAST_STARVATION, 10 * lastRun);
    int waiting =
        dispatcher.usedLanes.stream()
            .filter(lane -> !lane.paused)
            .mapToInt(lane -> lane.ready)
            .sum();
    if (still
        && waiting > 0
        && !workers.paused
        && workers.busy() >= workers.max()
        && starvationReportedFor != movedAt) {
      starvationReportedFor = movedAt;
      effects.report(
          PoolEvent.Kind.STARVED,
          "starvation: all "
              + workers.max()
              + " workers are busy and none has finished for "
              + NANOSECONDS.toMillis(now - movedAt)
              + " ms; tasks that wait for queued tasks of this pool will not end without a deadline",
          Map.of("waiting", waiting));
    }
  }
}
