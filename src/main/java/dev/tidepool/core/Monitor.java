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
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the running tasks, type by type. It shows each limiter what they are doing, and reports
 * changed limits, stuck tasks and starvation.
 */
final class Monitor {
  /** The longest time between two looks at the running tasks. */
  static final long PERIOD = MILLISECONDS.toNanos(250);

  /** How long a body may take to return after its interrupt before it is stuck. */
  private static final long ABORT_GRACE = SECONDS.toNanos(1);

  private static final long LEAST_STARVATION = SECONDS.toNanos(3);
  private static final long BETWEEN_NEWS = SECONDS.toNanos(1);

  private final WorkQueue queue;
  private final WorkerSet workers;
  private final Host host;
  private final Effects effects;
  private final int cores;
  private final long stuckAfter;

  /** How many workers to have for limits that are about to rise. */
  int standby;

  int stuck;

  /** The latest news of any type's limit. */
  String limitReason;

  private long lookedAt;
  private long lookedAtAllAt;
  private long lastRun;
  private long movedAt;
  private long starvationReportedFor = -1;

  Monitor(
      PoolOptions options,
      int cores,
      WorkQueue queue,
      WorkerSet workers,
      Host host,
      Effects effects) {
    this.queue = queue;
    this.workers = workers;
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
        lookedAtAllAt + PERIOD, Math.max(lookedAt + WakeThrottle.RECHECK, queue.nextLookAt));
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

  void look(List<Worker> busy, long wallClock, long now) {
    boolean atAll = now - lookedAtAllAt >= PERIOD;
    lookedAtAllAt = atAll ? now : lookedAtAllAt;
    lookedAt = now;
    queue.nextLookAt = Heap.NEVER;
    Map<Lane, List<Worker>> byLane = new LinkedHashMap<>();
    for (Worker worker : busy) {
      checkStuck(worker, now);
      byLane
          .computeIfAbsent(requireNonNull(worker.job).spec.lane(), lane -> new ArrayList<>())
          .add(worker);
    }
    // Between the looks at all, the cost must not grow with the number of types in use.
    Collection<Lane> lanes = atAll ? queue.usedLanes : byLane.keySet();
    int computingTasks = 0;
    int computingLanes = 0;
    long turnLengths = 0;
    for (Lane lane : lanes) {
      int computing = count(byLane.getOrDefault(lane, List.of()), Worker::isComputing);
      lane.steadilyComputing = Math.min(lane.computing, computing);
      lane.computing = computing;
      computingTasks += lane.steadilyComputing;
      computingLanes += Math.min(1, lane.steadilyComputing);
      turnLengths |= lane.limiter.wantedTurnLength();
    }
    standby = 0;
    for (Lane lane : lanes) {
      if (atAll || lane.limiter.nextLookAt(lane.demand()) <= now) {
        // An even share of the processors, or more if the other types leave more.
        int sharing = computingLanes + (lane.steadilyComputing > 0 ? 0 : 1);
        int processors =
            Math.max(
                (cores + sharing - 1) / sharing, cores - computingTasks + lane.steadilyComputing);
        List<Worker> own = byLane.getOrDefault(lane, List.of());
        lane.limiter.look(observe(lane, own, processors, turnLengths, wallClock, now));
        lane.turnedAway = 0;
        if (now - lane.statistics.announcedAt >= BETWEEN_NEWS && hasNews(lane)) {
          announce(lane, null, now);
        }
      }
      queue.refresh(lane, now);
      standby += lane.limiter.standby();
    }
    checkStarvation(now);
  }

  private Observation observe(
      Lane lane, List<Worker> own, int processors, long turnLengths, long wallClock, long now) {
    long[] computingSince =
        own.stream().filter(Worker::isComputing).mapToLong(worker -> worker.since).toArray();
    int parents = count(own, Worker::seemsToWaitForChild);
    lane.waitsForChildren = parents > 0;
    boolean waits = !workers.paused && !lane.paused;
    return new Observation(
        now,
        wallClock,
        own.size(),
        computingSince,
        count(own, worker -> worker.activity == Worker.Activity.PARKED) == own.size(),
        longestLine(own),
        parents,
        waits ? lane.demand() : 0,
        lane.ready() > 0 && Deadlines.isUrgent(lane.oldest(), now),
        waits && lane.ready() > 0 && (lane.overShare || workers.free(now) == 0),
        processors,
        turnLengths,
        queue.usedLanes.size());
  }

  private static int longestLine(List<Worker> own) {
    Map<Integer, Integer> lines = new HashMap<>();
    int longest = 0;
    for (Worker worker : own) {
      if (worker.activity == Worker.Activity.PARKED && worker.line != 0) {
        longest = Math.max(longest, lines.merge(worker.line, 1, Integer::sum));
      }
    }
    return longest;
  }

  private static int count(List<Worker> own, Predicate<Worker> chosen) {
    int count = 0;
    for (Worker worker : own) {
      count += chosen.test(worker) ? 1 : 0;
    }
    return count;
  }

  static boolean hasNews(Lane lane) {
    return lane.limiter.decision().isNewsAfter(lane.statistics.announced);
  }

  /** Publishes the lane's limit, with this reason or else with the limiter's own. */
  void announce(Lane lane, @Nullable String reason, long now) {
    Decision before = lane.statistics.announced;
    lane.conclude();
    lane.statistics.announcedAt = now;
    limitReason = reason != null ? reason : lane.statistics.conclusion;
    effects.report(
        PoolEvent.Kind.LIMIT_CHANGED,
        limitReason,
        Map.of("type", lane.type, "from", before.limit(), "to", lane.statistics.announced.limit()));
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
    int waiting = queue.usedLanes.stream().filter(lane -> !lane.paused).mapToInt(Lane::ready).sum();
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
