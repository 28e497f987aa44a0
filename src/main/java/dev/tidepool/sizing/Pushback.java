package dev.tidepool.sizing;

/**
 * Learns what a downstream that throttles will allow. A refusal at a concurrency above any that
 * succeeded lately caps the concurrency; any other paces the starts. Both creep back up, slowly
 * enough that the pauses which refusals ask for take a small share of the time.
 *
 * <p>A refusal with no success since the last one measures nothing: the downstream may refuse
 * everything for a while. What it takes off comes back quickly once calls succeed.
 */
final class Pushback {
  static final int NO_CAP = Integer.MAX_VALUE / 2;
  private static final double SECOND = 1e9;
  private static final double CUT = 0.9;
  private static final double SLOWEST_PER_SECOND = 0.1;

  /** The time from a refusal until that much is tried again is this many of its pauses. */
  private static final int PAUSES_PER_TRIAL = 25;

  private final RunTimes runs;
  private long pausedUntil;
  private double patience;

  /** Refusals of tasks that started by then have the same cause as the last one. */
  private long cutAt = -1;

  private boolean capWasCut;

  /** What had succeeded by that cut. A task refused below it was only overtaken by later ones. */
  private int allowed;

  private int successes;
  private int highestSuccess;

  private int cap = NO_CAP;
  private int capStep;

  /** The cap before its last rise. A task may slip in above it just as another leaves. */
  private int capBefore = NO_CAP;

  /** The cap at the last success of a task that started under it. */
  private int provenCap = NO_CAP;

  private double capRisesAt;

  private double refusedPerSecond = Double.POSITIVE_INFINITY;
  private double perSecond = Double.POSITIVE_INFINITY;

  /** From 0 at a cut to 1 when the pace is back at what was refused, and on from there. */
  private double recovery;

  Pushback(RunTimes runs) {
    this.runs = runs;
  }

  boolean isActive() {
    return cap < NO_CAP || perSecond < Double.POSITIVE_INFINITY;
  }

  int cap() {
    return cap;
  }

  double perSecond() {
    return perSecond;
  }

  long pausedUntil() {
    return pausedUntil;
  }

  void throttled(int level, long startedAt, long now, long pause) {
    pausedUntil = Math.max(pausedUntil, now + pause);
    if (startedAt > cutAt) {
      allowed = Math.max(1, Math.min(highestSuccess, capBefore));
      capWasCut = level > allowed;
      if (!capWasCut) {
        cutPace(level, now, pause);
      }
      patience =
          Math.min(
              60 * SECOND,
              Math.max(SECOND, Math.max((double) PAUSES_PER_TRIAL * pause, 10 * runs.mean())));
      cutAt = now;
      successes = 0;
      highestSuccess = 0;
    }
    if (capWasCut) {
      cap = Math.min(cap, Math.max(allowed, level - 1));
    }
    capStep = 1;
    capBefore = NO_CAP;
    capRisesAt = pausedUntil + patience;
  }

  private void cutPace(int level, long now, long pause) {
    double run = runs.mean() > 0 ? runs.mean() : Math.max(SECOND / 1_000, (double) pause);
    double tried = Math.min(perSecond, Math.max(level, highestSuccess) * SECOND / run);
    double achieved =
        now - cutAt > patience + pause || cutAt < 0
            ? tried
            : successes * SECOND / Math.max(1, now - cutAt);
    double refused =
        Math.max(SLOWEST_PER_SECOND, Math.min(tried, Math.max(tried / 2, achieved / CUT)));
    perSecond = CUT * refused;
    if (successes > 0) {
      refusedPerSecond = refused;
      recovery = 0;
    } else {
      // Even a task on its own was refused, so the crowd was not the cause.
      cap = provenCap;
    }
  }

  /** Successes and not time move it on, so a quiet spell forgets nothing. */
  void succeeded(int level, long startedAt, long now) {
    successes++;
    highestSuccess = Math.max(highestSuccess, level);
    if (level >= cap && now >= capRisesAt) {
      capBefore = cap;
      cap = (int) Math.min(NO_CAP, (long) cap + capStep);
      capStep *= 2;
      capRisesAt = now + Math.max(patience / 8, 2 * runs.mean());
    }
    provenCap = startedAt > cutAt ? cap : provenCap;
    if (perSecond < CUT * refusedPerSecond) {
      regainPace();
    } else if (perSecond < Double.POSITIVE_INFINITY) {
      recovery += Math.min(0.25, SECOND / perSecond / patience);
      double beyond = Math.max(0, recovery - 1);
      double share = CUT + (1 - CUT) * (recovery + beyond * beyond * beyond);
      perSecond = share > 1_000 ? Double.POSITIVE_INFINITY : share * refusedPerSecond;
    }
  }

  /**
   * From one a second it doubles each second, up to the last measured pace or until it holds
   * nothing back.
   */
  private void regainPace() {
    double raised = perSecond < 1 ? 1 : perSecond * Math.pow(2, 1 / perSecond);
    boolean idle = raised * runs.mean() > 4 * highestSuccess * SECOND;
    perSecond = Math.min(CUT * refusedPerSecond, idle ? Double.POSITIVE_INFINITY : raised);
  }
}
