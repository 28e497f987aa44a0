package dev.tidepool.core;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.sizing.RunTimes;
import dev.tidepool.sizing.knee.CallLength;
import org.jspecify.annotations.Nullable;

/** One type of task: its jobs, its own cap and rate limit, and its figures. */
public final class Lane extends Claimant {
  /** The type of tasks that have none. */
  public static final String DEFAULT = "default";

  final Scheduler scheduler;
  final String type;
  final LaneStatistics statistics = new LaneStatistics();
  final Tenants tenants = new Tenants();
  final Backlog backlog = new Backlog();

  /** The downstream that its options name, or else its own. Refusals and outages are that one's. */
  Downstream home;

  /** The one whose places it takes. That is its home, unless a {@link Line} has shown otherwise. */
  Downstream downstream;

  /** The line at which its tasks were seen to wait, though it is not held to that line's size. */
  @Nullable Line doubtfulLine;

  /** Where its code is, such as {@code Orders.java:42}; null if that is not known. */
  private volatile @Nullable String source;

  private CallLength length = new CallLength();

  /** Jobs that started earlier may have stood in a line, so their run times tell nothing. */
  long measuredFrom;

  /**
   * The run times of the tasks that have a deadline. Others of the type may be quite different
   * work.
   */
  RunTimes timedRuns = new RunTimes();

  Overrides overrides = Overrides.NONE;
  int minConcurrency;
  int maxConcurrency = Integer.MAX_VALUE;

  /** The most jobs at once, by its options or by an operator's word. */
  int cap = Shares.ANY;

  private double ratePerSecond = Double.POSITIVE_INFINITY;
  private final Pace pace = new Pace();

  /** How many of the ready jobs came from a source or a store. */
  private int readyPrefetched;

  // Jobs that wait, and those of them that wait for a key.
  int queued;
  int blocked;

  // The payloads of the jobs that wait or run, and of the blocked ones.
  long bytes;
  long blockedBytes;

  /** Whether an operator has stopped its jobs from starting. */
  boolean paused;

  /** Whether its last attempt failed as calls do in an outage. */
  boolean isFailing;

  // When no job was last ready, and when one was last shed for its deadline.
  long emptyAt;
  long shedAt;

  /** Refusals for want of a place since the last look: demand that a short queue would hide. */
  int turnedAway;

  /** What it last added to the sum of what its downstream's types want. */
  int countedWanted;

  private @Nullable PoolException overloaded;
  private long overloadedForMs;

  Lane(Scheduler scheduler, String type, Downstream home) {
    this.scheduler = scheduler;
    this.type = type;
    this.home = home;
    downstream = home;
  }

  /** The first place that is given stays. Safe on any thread. */
  public void locate(@Nullable String place) {
    if (source == null && place != null) {
      source = place;
    }
  }

  /** Its name, and where its code is. Safe on any thread. */
  public String title() {
    String place = source;
    return place == null ? type : type + " (" + place + ")";
  }

  void configure(TypeOptions options) {
    minConcurrency = options.getMinConcurrency();
    maxConcurrency = options.getMaxConcurrency();
    ratePerSecond = options.getRatePerSecond();
  }

  /** Forgets how long its calls take, since they will no longer wait where they did. */
  void measureAfresh(long now) {
    length = new CallLength();
    timedRuns = new RunTimes();
    tenants.members.forEach(tenant -> tenant.length = null);
    measuredFrom = now;
    forgetRunTime();
  }

  /**
   * What a tenant's calls are compared with. One that floods gets whatever a higher limit adds. If
   * its calls were longer and not measured apart, that would look like a knee.
   */
  CallLength lengthOf(Tenant tenant) {
    if (tenant.length == null
        && tenants.members.size() > 1
        && tenant.demand >= Math.max(2, tenants.demands.evenShare)) {
      tenant.length = length.part();
    }
    return tenant.length == null ? length : tenant.length;
  }

  boolean isAway() {
    return downstream != home;
  }

  boolean hasRateLimit() {
    return ratePerSecond < Double.POSITIVE_INFINITY;
  }

  double ratePerSecond() {
    return ratePerSecond;
  }

  /** The most starts a second, as set or as learnt; infinite for any. */
  double pace() {
    return Math.min(ratePerSecond, home.limiter.perSecond());
  }

  /** The most of its jobs that may run at once now, if the other types leave it the places. */
  int limit() {
    return Math.min(cap, downstream.limiter.limit());
  }

  /** Until when its downstream has asked for no calls. */
  long throttledUntil() {
    return Math.max(home.limiter.pausedUntil(), downstream.limiter.pausedUntil());
  }

  boolean isInOutage(long now) {
    return isFailing && home.outage.lasts(now);
  }

  /**
   * How many jobs would start if the limit allowed. A source or a store hands over only a few at a
   * time, so its backlog counts as endless.
   */
  int wanted() {
    return paused ? 0 : readyPrefetched > 0 ? 1_000_000 : ready + turnedAway;
  }

  @Override
  double measureDemand(long now) {
    return paused ? active : Math.min(cap, super.measureDemand(now));
  }

  /** Counts a job that is refused or dropped, since it would miss its deadline. */
  void shed(Job job, long now) {
    statistics.shed++;
    shedAt = now;
    Tenant tenant = tenants.find(job.tenant);
    if (tenant != null) {
      tenant.shedAt = now;
      tenant.refused += job.state == Job.State.NEW ? 0 : 1;
    }
  }

  /** The refusal of a task that would miss its deadline. A flood mostly has one, and shares it. */
  PoolException overloaded(long deadlineMs) {
    if (overloaded == null || overloadedForMs != deadlineMs) {
      overloaded =
          new PoolException(
              PoolException.Reason.QUEUE_FULL,
              "type "
                  + type
                  + " is overloaded: the task would wait too long for its deadlineMs ("
                  + deadlineMs
                  + ")");
      overloadedForMs = deadlineMs;
    }
    return overloaded;
  }

  void add(Job job, long now) {
    tenants.addReady(job, now);
    emptyAt = ready++ == 0 ? job.readyAt : emptyAt;
    readyPrefetched += job.spec.prefetch() == null ? 0 : 1;
  }

  void remove(Job job) {
    readyPrefetched -= job.spec.prefetch() == null ? 0 : 1;
    ready--;
    tenants.removeReady(job);
  }

  long oldestWait(long now) {
    return ready == 0 ? 0 : Math.max(0, now - tenants.oldest().readyAt);
  }

  /** How many more jobs would be let start now, were there places at its downstream. */
  int allowance(long now) {
    int own = paused ? 0 : Math.min(cap - active, pace.allowance(ratePerSecond, now));
    return Math.max(
        0, isAway() ? Math.min(own, Math.min(home.limiter.roomToPass(), home.starts(now))) : own);
  }

  /** How many more jobs could start now, as far as it and its downstream go. */
  int places(long now) {
    return Math.min(
        allowance(now), Math.min(downstream.lanes.roomFor(this), downstream.starts(now)));
  }

  /** The soonest that {@link #allowance} lets a job start, as far as time goes. */
  long opensAt() {
    return isAway() ? Math.max(pace.nextStartAt, home.opensAt()) : pace.nextStartAt;
  }

  /** Works out again what it could start. */
  void update(long now) {
    tenants.places = Math.min(cap, downstream.lanes.shareOf(this));
    boolean isAlone = downstream.lanes.members.size() == 1;
    int most = isAlone ? Math.min(limit(), downstream.limiter.ceiling()) : tenants.places;
    tenants.setRoom(Shares.ANY, most, active);
    runnable = ready == 0 ? 0 : Math.min(tenants.runnable(), allowance(now));
    next = runnable == 0 ? null : tenants.next();
  }

  void takeTurn(long now) {
    pace.started(ratePerSecond, now);
  }
}
