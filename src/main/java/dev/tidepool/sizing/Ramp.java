package dev.tidepool.sizing;

import org.jspecify.annotations.Nullable;

/**
 * Raises the limit quickly, until run times rise with concurrency. It keeps a {@link Cohort} for
 * each doubling of concurrency, and compares the highest with those below it.
 *
 * <p>A backlog passes a gate: it gets more places only when the last ones added ran as fast as
 * those before. A flow, in which demand rises task by task, gets them at once unless a knee is
 * known: a burst, or a downstream that is slower for everyone, cannot wait for evidence.
 */
final class Ramp implements Phase {
  /** What is let in on no evidence: as many as Vert.x's own pool would run. */
  static final int FIRST_WAVE = 20;

  /** Demand that passes the limit by more than this at once is a backlog, not a flow. */
  private static final int FLOW_STEP = 32;

  /** Run times that grow by this many seconds a second mean that starts far outrun finishes. */
  private static final double COLLAPSING = 0.4;

  /** Trials of tasks this quick are short even in a crowd. */
  private static final long QUICK = 5_000_000;

  /** What the scheduler or the collector may add to any task. */
  private static final long JITTER = 30_000_000;

  /** Each step costs a run, so tasks this slow take fewer steps. */
  private static final long SLOW = 1_000_000_000;

  private final RunTimes runs;
  private final int first;

  /** Where a knee was last thought to be, or 0. */
  private final int knee;

  private final @Nullable Cohort[] cohorts = new Cohort[20];
  private final StartRate starts = new StartRate();
  private Decision.Cause cause;
  private int limit;
  private boolean keptUp;
  private boolean hasFlowed;

  /** Whether the gate has opened and not yet seen what came of that. */
  private boolean onTrial;

  /** Whether the last cohort that passed the gate was any slower than the one before. */
  private boolean slowedAtAll;

  // The highest demand since the limit last kept up, and how many tasks have finished since that.
  private int peakDemand;
  private int finishedSincePeak;

  Ramp(RunTimes runs, int limit, int knee, Decision.Cause cause) {
    this.runs = runs;
    this.limit = limit;
    this.knee = knee;
    this.cause = cause;
    first = limit;
    keptUp = knee == 0;
  }

  @Override
  public int limit() {
    return limit;
  }

  @Override
  public int steadyLimit() {
    return limit;
  }

  @Override
  public Decision.Cause cause() {
    return cause;
  }

  @Override
  public void started(int level, long now) {
    starts.add(now);
    int index = indexOf(level);
    Cohort cohort = cohorts[index];
    if (cohort == null || cohort.isSpent(now, runs)) {
      cohort = new Cohort(now);
      cohorts[index] = cohort;
    }
    cohort.started(level, now);
  }

  @Override
  public void finished(int level, long startedAt, long now, Outcome outcome) {
    finishedSincePeak++;
    Cohort cohort = cohorts[indexOf(level)];
    if (cohort != null) {
      cohort.finished(startedAt, now - startedAt, outcome);
    }
  }

  @Override
  public Phase look(Load load) {
    limit = Math.max(limit, load.min());
    if (keptUp || load.demand() > peakDemand) {
      peakDemand = load.demand();
      finishedSincePeak = 0;
    }
    int top = indexOf(load.running());
    if (isCollapsing(top, load.now())) {
      return stopBelow(top, load);
    }
    int excess = load.demand() - limit;
    if (keptUp && excess > 0 && excess <= FLOW_STEP && mayFlow(load)) {
      hasFlowed = true;
      onTrial = false;
      raise(load.demand() * 5 / 4 + FLOW_STEP / 4, load);
    }
    keptUp = load.demand() <= limit;
    boolean held = load.isHeldBy(limit);
    if (held && hasFlowed && limit >= load.max()) {
      // No evidence has vouched for any of this, so go over the ground again through the gate.
      int low = Math.max(load.min(), FIRST_WAVE / 4);
      return new Ramp(runs, low, FIRST_WAVE, Decision.Cause.SLOWED);
    }
    return held || onTrial ? gate(held, load) : this;
  }

  /**
   * Tasks that grow old after they began to come faster may be slowing each other. If they come as
   * they did, it is the downstream that got slower, and they need the threads.
   */
  private boolean mayFlow(Load load) {
    return isKneeGone()
        && runs.mean() > 0
        && (load.medianAge() <= runs.mean() || !starts.hasRisen(load.now()));
  }

  /**
   * Two rises in a row, the second steep. A downstream that gets slower for everyone makes one rise
   * if that is sudden, and gentle ones if it is not.
   */
  private boolean isCollapsing(int top, long now) {
    for (int index = 2; index <= top; index++) {
      Cohort cohort = cohorts[index];
      Cohort below = cohorts[index - 1];
      if (cohort != null
          && below != null
          && compare(index - 1, index - 2, now) > 0
          && compare(index, index - 1, now) > 0
          && cohort.slopeSince(below, now) > COLLAPSING) {
        return true;
      }
    }
    return false;
  }

  private Phase gate(boolean held, Load load) {
    long now = load.now();
    int top = indexOf(held ? Math.min(limit, load.max()) : load.running());
    Cohort newest = cohorts[top];
    if (newest == null || !newest.isLargeEnough()) {
      return this;
    }
    int verdict = compareWithAllBelow(top, now);
    double quick = newest.quick(now);
    if (verdict > 0) {
      return stopBelow(top, load);
    } else if (verdict < 0 && newest.hasMostlyFailed(now)) {
      return afterFailures(newest, load);
    } else if (verdict == 0 || quick == Double.POSITIVE_INFINITY || !newest.isTelling(now)) {
      return this;
    }
    onTrial = false;
    if (!held) {
      return this;
    } else if (limit >= load.max()) {
      Cohort lowest = cohorts[1];
      boolean scaled = lowest != null && quick < 1.5 * lowest.quick(now);
      return scaled ? Prober.atMost(runs, load.max()) : Prober.below(runs, load.max());
    } else if (load.medianAge() > 8 * quick) {
      // A slow few hold the workers, and a cohort of mostly quick tasks knows nothing of them.
      return Prober.around(runs, limit);
    }
    if (load.medianAge() > 1.5 * runs.mean() + 4 * runs.deviation() + JITTER) {
      // Most wait while a few run again and again, as at a connection pool that is not fair.
      return Prober.from(runs, load.cut(limit, 4), limit);
    }
    Cohort below = top == 0 ? null : cohorts[top - 1];
    slowedAtAll = below != null && newest.isAnySlowerThan(below, now);
    boolean isBatch = finishedSincePeak > 2 && 2 * (peakDemand - load.demand()) > finishedSincePeak;
    raise(nextLimit(load.max(), isBatch), load);
    onTrial = true;
    return this;
  }

  /** Failures at every level are an outage. It says nothing about the knee unless they are slow. */
  private Phase afterFailures(Cohort newest, Load load) {
    if (newest.hasSuccess()) {
      return Prober.around(runs, limit);
    }
    boolean tooMany = newest.wasAbandoned() || limit > Math.max(knee, FIRST_WAVE);
    return tooMany
        ? new Ramp(runs, Math.max(load.min(), limit / 2), Math.max(1, knee), Decision.Cause.SLOWED)
        : new Ramp(runs, limit, knee, cause);
  }

  /**
   * Where the limit goes if the gate opens: to double, or for slow tasks' first and last steps to
   * four times. A batch that fits is let in whole, since it ends by itself.
   */
  int nextLimit(int max, boolean isBatch) {
    boolean isFirstOrLast = limit == first || (limit == 4 * first && 4 * limit >= max);
    boolean strides = isFirstOrLast && runs.mean() > SLOW && isKneeGone() && !slowedAtAll;
    int next = limit * (strides ? 4 : 2);
    boolean fits = isBatch && knee == 0 && peakDemand <= max;
    return Math.min(max, fits ? Math.max(next, peakDemand) : next);
  }

  private void raise(int to, Load load) {
    limit = Math.max(limit, Math.min(load.max(), to));
    cause = isKneeGone() ? Decision.Cause.NO_KNEE : cause;
  }

  private boolean isKneeGone() {
    return limit > 4 * knee;
  }

  /**
   * Finds the highest cohort that ran no slower than those below it, and goes on from well under
   * that: a crowd may have slowed them all, and trials in a crowd take long.
   */
  private Phase stopBelow(int top, Load load) {
    int good = top - 1;
    while (good > 0 && (cohorts[good] == null || compareWithAllBelow(good, load.now()) >= 0)) {
      good--;
    }
    Cohort cohort = cohorts[good];
    int level = Math.max(load.min(), cohort == null ? first / 2 : cohort.level());
    boolean isQuick = cohort != null && cohort.quick(load.now()) < QUICK;
    int times = knee > 0 || isQuick || runs.mean() > SLOW ? 2 : 4;
    return Prober.from(runs, load.cut(level, times), 1.4 * level);
  }

  /** Above 0 if it is slower than any of them, below 0 if than none, and 0 while that is open. */
  private int compareWithAllBelow(int index, long now) {
    int verdict = -1;
    for (int below = 0; below < index; below++) {
      verdict = Math.max(verdict, compare(index, below, now));
    }
    return verdict;
  }

  private int compare(int index, int below, long now) {
    Cohort cohort = cohorts[index];
    Cohort other = cohorts[below];
    return cohort == null || other == null || !cohort.isNear(other, runs)
        ? -1
        : cohort.compareTo(other, now);
  }

  /** 0 up to half of the first limit, 1 up to that limit, and one more for each doubling. */
  private int indexOf(int level) {
    return 32 - Integer.numberOfLeadingZeros(Math.max(0, 2 * level - 1) / first);
  }
}
