package dev.tidepool.sizing;

/**
 * Follows a knee that may move. Its {@link Trials} run a little below and a little above its
 * estimate, which then takes a step toward the better side. Steps halve when they turn and grow
 * when they do not. They rise by at least one task and fall by a share, which evens out what the
 * users of one downstream get.
 */
final class Prober implements Phase {
  /** The elasticity below which further threads are not worth having. */
  private static final double WORTHWHILE = 0.2;

  /** The elasticity above which the knee is not near. */
  private static final double FULL_SCALING = 0.6;

  /** The standard error at which a trial ends, if its result is not clear sooner. */
  private static final double PRECISION = 0.25;

  // Steps and swings are logarithms of the ratio between two levels.
  private static final double LEAST_STEP = 0.04;
  private static final double LEAST_SWING = 0.08;
  private static final double NOISY_SWING = 0.35;
  private static final double DOUBLING = Math.log(2);

  /** A level that proved costly is tried so seldom that it costs this share of the throughput. */
  private static final double BUDGET = 0.025;

  /** Even so, each side gets one slot in this many. */
  private static final int LONGEST_REST = 16;

  final Trials trials = new Trials();
  private final RunTimes runs;
  private double estimate;

  /** The latest level that was too high, or 0 if none is known. */
  private double knee;

  private double step = DOUBLING / 2;

  /** The steps in a row that went one way: up if above 0, down if below. */
  private int streak;

  private int fullRises;
  private boolean hasRisen;
  private boolean hasFallen;

  /** Whether more is better but not to be had. */
  private boolean atTop;

  private int costlyLevel;
  private double lossAtCostlyLevel;

  // The present slot.
  private int limit;
  private int upper;
  private boolean isHighSlot;
  private boolean wasHeld;

  /** Climbs from a level that is low enough, toward one that was too high. */
  static Prober from(RunTimes runs, int level, double tooHigh) {
    Prober prober = new Prober(runs, level, tooHigh);
    prober.streak = 1;
    prober.hasRisen = true;
    return prober;
  }

  /** For a level that is thought to be near the knee. */
  static Prober around(RunTimes runs, int level) {
    return new Prober(runs, level, level);
  }

  /** For a level that may be anywhere. Until fewer prove better, it tries no more than that. */
  static Prober below(RunTimes runs, int level) {
    return new Prober(runs, level, 0);
  }

  /** For the highest level that is to be had, which a ramp found no slower than its lowest. */
  static Prober atMost(RunTimes runs, int level) {
    Prober prober = below(runs, level);
    prober.atTop = true;
    return prober;
  }

  private Prober(RunTimes runs, int level, double knee) {
    this.runs = runs;
    this.knee = knee;
    estimate = level;
    limit = level;
  }

  @Override
  public int limit() {
    return limit;
  }

  @Override
  public int steadyLimit() {
    return (int) Math.round(estimate);
  }

  @Override
  public Decision.Cause cause() {
    return knee == 0 ? Decision.Cause.NO_KNEE : Decision.Cause.KNEE;
  }

  @Override
  public void started(int level, long now) {
    trials.started(level, now);
  }

  @Override
  public void finished(int level, long startedAt, long now, Outcome outcome) {
    trials.finished(level, startedAt, now, outcome);
  }

  @Override
  public Phase look(Load load) {
    wasHeld |= load.isHeldBy(limit);
    if (!trials.endSlot(isHighSlot, load)) {
      return this;
    } else if (knee == 0 && isHighSlot && !wasHeld && load.running() < 0.75 * estimate) {
      // Demand has ebbed and no knee is known, so the next burst need not wait for trials.
      return new Ramp(runs, Math.max(limit, Ramp.FIRST_WAVE), 0, cause());
    }
    Trials.Result result = trials.result(swing());
    if (result != null) {
      judge(result, load);
    }
    if (!atTop && fullRises >= 3 && estimate > 1.3 * knee) {
      int lastKnee = (int) Math.max(1, Math.round(knee == 0 ? estimate / 4 : knee));
      return new Ramp(runs, steadyLimit(), lastKnee, cause());
    }
    beginSlot(load);
    return this;
  }

  private void judge(Trials.Result result, Load load) {
    double margin = result.elasticity() - WORTHWHILE;
    if (Math.abs(margin) < 1.5 * result.error() && result.error() > PRECISION) {
      return;
    }
    trials.startOver();
    if (result.elasticity() - 2 * result.error() > 1.2) {
      // No concurrency gives that much. Something else changed between the slots.
      return;
    }
    if (margin <= 0 || upper >= costlyLevel) {
      boolean settled = hasRisen && step < 4 * LEAST_STEP;
      costlyLevel = upper;
      lossAtCostlyLevel = settled ? -(result.elasticity() + result.error()) * result.moved() : 0;
    }
    if (margin > 0) {
      rise(result.elasticity() - result.error() / 2 > FULL_SCALING, result.reached(), load);
    } else {
      fall(margin < -result.error(), result.error(), load);
    }
  }

  /** After a turn the knee lies within the last step, so only a third step one way grows. */
  private void rise(boolean fully, double reached, Load load) {
    scaleStep(!fully || (hasFallen && streak < 2) ? 0.5 : streak > 0 ? 2 : 1);
    if (!hasFallen && knee > 1.2 * estimate) {
      step = Math.min(step, Math.log(knee / estimate) / 2);
    }
    streak = Math.max(0, streak) + 1;
    fullRises = fully ? fullRises + 1 : 0;
    hasRisen = true;
    atTop = estimate >= load.max() || (knee == 0 && load.demand() <= estimate + 1);
    // A limit that demand does not reach cannot be tried, so rises beyond it must not add up.
    double most = Math.min(load.demand(), Math.ceil(reached) * Math.exp(step) + 1);
    double wanted = Math.max(estimate + 1, estimate * Math.exp(step));
    if (!atTop) {
      estimate = Math.min(load.max(), Math.max(estimate, Math.min(most, wanted)));
    }
  }

  private void fall(boolean clearly, double error, Load load) {
    scaleStep(!clearly || streak > (hasRisen ? -2 : -1) ? 0.5 : hasRisen ? 1.5 : 2.5);
    if (clearly && !hasRisen && (knee == 0 || step > DOUBLING / 2)) {
      // It began far too high. Too few is mended sooner, since slots are short while tasks are.
      step = 2 * DOUBLING;
    }
    streak = Math.min(0, streak) - 1;
    fullRises = 0;
    hasFallen = true;
    atTop = false;
    knee = Math.min(estimate, load.max());
    // Under noise some rises are by chance, and a small limit must not need many falls to undo one.
    double tasks = Math.min(0.4, 2 * error);
    estimate = Math.max(load.min(), Math.min(knee - tasks, knee * Math.exp(-step)));
  }

  private void scaleStep(double factor) {
    step = Math.max(LEAST_STEP, Math.min(DOUBLING, step * factor));
  }

  /** A small swing costs little, but under noise it takes too many tasks to judge. */
  private double swing() {
    double forStep = atTop || streak < 0 ? 0 : step;
    double noise = trials.noise();
    return Math.max(
        Math.max(LEAST_SWING, Math.min(NOISY_SWING, Math.max(forStep, 3 * noise))),
        Math.min(DOUBLING, noise));
  }

  private void beginSlot(Load load) {
    double above = Math.max(estimate + 1, Math.rint(estimate * Math.exp(swing() / 2)));
    upper = (int) Math.max(2, knee == 0 ? estimate : above);
    upper = Math.max(load.min(), Math.min(load.max(), upper));
    int lower = (int) Math.min(upper - 1L, Math.round(upper * Math.exp(-swing())));
    long rest = upper < costlyLevel ? 0 : (long) Math.max(0, lossAtCostlyLevel / BUDGET);
    // Powers of two, so that the high slots of one that rests are high for the others too.
    long period = Math.max(2, Math.min(LONGEST_REST, Long.highestOneBit(rest)));
    long number = trials.beginSlot(load);
    isHighSlot = atTop ? number % LONGEST_REST != 0 : number % period == 1;
    limit = isHighSlot ? upper : Math.max(load.min(), lower);
    wasHeld = false;
  }
}
