package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.sizing.Attempt;
import dev.tidepool.sizing.Decision;
import dev.tidepool.sizing.Limiter;
import dev.tidepool.sizing.RunTimes;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;

/** One type of task: its ready jobs, its limit and pace, and its figures. */
public final class Lane extends Heap.Node {
  /** The type of tasks that have none. */
  public static final String DEFAULT = "default";

  /** Starts may run this far ahead of their even spacing, since timers fire late. */
  private static final long PACE_SLACK = MILLISECONDS.toNanos(10);

  final Scheduler scheduler;
  final String type;
  final Limiter limiter;
  final LaneStatistics statistics;

  /**
   * The run times of the tasks that have a deadline. Others of the type may be quite different
   * work.
   */
  RunTimes timedRuns = new RunTimes();

  Overrides overrides = Overrides.NONE;
  int minConcurrency;
  int maxConcurrency = Integer.MAX_VALUE;
  private double ratePerSecond = Double.POSITIVE_INFINITY;
  private long nextStartAt;

  /** The ready jobs of priority 0. Most have it, so they are spared the lookup in a map. */
  private final JobList ordinary = new JobList();

  private final TreeMap<Integer, JobList> ranked = new TreeMap<>();
  private final Set<Job> rankedByAge = new LinkedHashSet<>();

  /** How many of the ready jobs came from a source or a store. */
  private int fed;

  // Jobs that wait, those of them that wait for a key, and jobs on workers.
  int queued;
  int blocked;
  int active;

  // The payloads of all these, and of the blocked ones.
  long bytes;
  long blockedBytes;

  // What WorkQueue last worked out.
  int runnable;
  boolean overShare;

  // What WorkerShares knows of it.
  int unanswered;
  boolean hasFinished;
  boolean finishedInScarcity;
  boolean waitsForChildren;

  /** Whether an operator has stopped its jobs from starting. */
  boolean paused;

  // When no job was last ready, and when one was last shed for its deadline.
  long emptyAt;
  long shedAt;

  /** Refusals for want of a place since the last look: demand that a short queue would hide. */
  int turnedAway;

  /** How many of its tasks computed at the last look, and at the one before too. */
  int computing;

  int steadilyComputing;

  Lane(Scheduler scheduler, String type, Limiter limiter) {
    this.scheduler = scheduler;
    this.type = type;
    this.limiter = limiter;
    statistics = new LaneStatistics(limiter.decision());
  }

  void configure(TypeOptions options) {
    minConcurrency = options.getMinConcurrency();
    maxConcurrency = options.getMaxConcurrency();
    ratePerSecond = options.getRatePerSecond();
  }

  /** A pace that was learnt goes too, and one that was set stays. */
  void forget() {
    limiter.forget();
    timedRuns = new RunTimes();
    nextStartAt = hasRateLimit() ? nextStartAt : 0;
  }

  /** Notes the limiter's decision as the one that the stats tell. */
  void conclude() {
    statistics.announced = limiter.decision();
    statistics.conclusion = describe(statistics.announced);
  }

  /** How far a type without a limit has been measured is no news, but the stats must keep up. */
  void renewConclusion() {
    Decision now = limiter.decision();
    if (now.cause() == Decision.Cause.NO_KNEE && statistics.announced.cause() == now.cause()) {
      statistics.conclusion = describe(now);
    }
  }

  private String describe(Decision decision) {
    return decision.describe(type) + overrides.describe();
  }

  Evidence evidence() {
    Decision now = limiter.decision();
    return new Evidence(
        type,
        describe(now),
        now.limit(),
        now.cause() == Decision.Cause.KNEE ? new Evidence.Range(now.from(), now.to()) : null,
        limiter.profile().stream()
            .map(
                point ->
                    new Evidence.Point(
                        point.concurrency(), point.perSecond(), point.runMs(), point.tasks()))
            .toList());
  }

  boolean onlyObserves() {
    return limiter.mode == Limiter.Mode.OBSERVE;
  }

  boolean hasRateLimit() {
    return ratePerSecond < Double.POSITIVE_INFINITY;
  }

  /** The most starts a second, as set or as learnt; infinite for any. */
  double pace() {
    return Math.min(ratePerSecond, limiter.perSecond());
  }

  int ready() {
    return ordinary.size() + rankedByAge.size();
  }

  /**
   * How many jobs would start if the limit allowed. A source or a store hands over only a few at a
   * time, so its backlog counts as endless.
   */
  int demand() {
    return paused ? 0 : fed > 0 ? 1_000_000 : ready() + turnedAway;
  }

  void shed(long now) {
    statistics.shed++;
    shedAt = now;
  }

  void add(Job job) {
    emptyAt = ready() == 0 ? job.readyAt : emptyAt;
    fed += job.spec.prefetch() == null ? 0 : 1;
    if (job.spec.priority() == 0) {
      ordinary.add(job);
    } else {
      ranked.computeIfAbsent(job.spec.priority(), priority -> new JobList()).add(job);
      rankedByAge.add(job);
    }
  }

  void remove(Job job) {
    fed -= job.spec.prefetch() == null ? 0 : 1;
    if (job.spec.priority() == 0) {
      ordinary.remove(job);
      return;
    }
    JobList peers = requireNonNull(ranked.get(job.spec.priority()));
    peers.remove(job);
    if (peers.size() == 0) {
      ranked.remove(job.spec.priority());
    }
    rankedByAge.remove(job);
  }

  /** The first ready job of the highest priority. The lane must have a ready job. */
  Job mostUrgent() {
    boolean isOrdinary = ranked.isEmpty() || (ordinary.size() > 0 && ranked.lastKey() < 0);
    return requireNonNull((isOrdinary ? ordinary : ranked.lastEntry().getValue()).first());
  }

  /** The job that has been ready for longest. The lane must have a ready job. */
  Job oldest() {
    Job first = ordinary.first();
    if (ranked.isEmpty()) {
      return requireNonNull(first);
    }
    Job other = rankedByAge.iterator().next();
    return first != null && first.readyAt <= other.readyAt ? first : other;
  }

  long oldestWait(long now) {
    return ready() == 0 ? 0 : Math.max(0, now - oldest().readyAt);
  }

  /** How many ready jobs would start before a new one of this priority, roughly. */
  int ahead(int priority) {
    if (priority <= 0) {
      return priority < 0 || ranked.isEmpty() || ranked.firstKey() > 0 ? ready() : ordinary.size();
    }
    JobList peers = ranked.get(priority);
    return peers == null ? 0 : peers.size();
  }

  /** How many jobs its limit and pace would let start now. */
  int allowance(long now) {
    int places = Math.max(0, limiter.limit() - active);
    if (paused || opensAt() > now) {
      return 0;
    } else if (pace() == Double.POSITIVE_INFINITY) {
      return places;
    }
    return (int) Math.min(places, 1 + Math.min(PACE_SLACK, now - nextStartAt) * pace() / 1e9);
  }

  /** The soonest that its pace, or a pause that its downstream asked for, lets a job start. */
  long opensAt() {
    return Math.max(nextStartAt, limiter.pausedUntil());
  }

  void started(Attempt attempt, long now) {
    if (pace() < Double.POSITIVE_INFINITY) {
      nextStartAt =
          Math.max(nextStartAt, Math.max(0, now - PACE_SLACK)) + (long) Math.ceil(1e9 / pace());
    }
    active++;
    limiter.started(attempt, now);
  }

  void copyTo(List<Job> jobs) {
    ordinary.copyTo(jobs);
    jobs.addAll(rankedByAge);
  }
}
