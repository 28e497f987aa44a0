package dev.tidepool.sizing;

import java.util.Set;

/** Raises the limit while no knee is known, and stops at the first sign of one. */
final class Ramp {
  /** How many tasks are let in on no evidence: a wrong guess this size is soon over. */
  static final int FIRST_WAVE = 32;

  /** Run times that double when concurrency doubles mean no gain; this leaves room for noise. */
  private static final double RISE = 1.7;

  /** The pool ticks when demand has grown by this much. Several times as much at once is a heap. */
  static final int FLOW_STEP = 16;

  private static final long SURVEY_EVERY = 5_000_000;

  private final Limit limit;
  private final Survey survey;
  private final Set<Rule> rules;
  private long periodStart;
  private int periodPeak;
  private int lastDemand;

  /**
   * The run time when the gate last opened. Where a crowd slows all, the survey's lower levels slow
   * too.
   */
  private double heldRun = Double.POSITIVE_INFINITY;

  private long surveyedAt;
  private boolean heldInPeriod;

  Ramp(Limit limit, Survey survey, Set<Rule> rules, long now) {
    this.limit = limit;
    this.survey = survey;
    this.rules = rules;
    periodStart = now;
  }

  /** Returns true once the limit is as near the knee as a ramp can tell. */
  boolean tick(Load load, long lull) {
    boolean flowed = lastDemand <= limit.get() && load.demand() - lastDemand <= 3 * FLOW_STEP;
    lastDemand = load.demand();
    periodPeak = Math.max(periodPeak, load.demand());
    if (rules.contains(Rule.SUSTAINED_RISE) && stoppedAtSustainedRise(load)) {
      return true;
    }
    if (rules.contains(Rule.FLOW)
        && flowed
        && load.demand() > limit.get()
        && limit.get() < limit.max()) {
      // FLOW: demand that rises task by task is a burst or a slower downstream. Both need threads
      // now.
      limit.set(withHeadroom(load.demand()), "tasks arrive faster than they finish");
      startPeriod(load, false);
      return false;
    }
    boolean periodOver = load.now - periodStart > lull;
    if (!load.heldBy(limit.get())) {
      if (periodOver) {
        // LULL: a limit that earlier work earned must not flood a downstream it never met.
        limit.set(
            Math.min(limit.get(), Math.max(FIRST_WAVE, withHeadroom(periodPeak))),
            "the limit was not needed");
        heldRun = Double.POSITIVE_INFINITY;

        startPeriod(load, false);
      }
      return false;
    }
    if (!heldInPeriod) {
      startPeriod(load, true);
      periodOver = false;
    }
    return gate(load, periodOver);
  }

  /** GATE: a backlog gets more workers only when the last ones added ran as fast as the first. */
  private boolean gate(Load load, boolean undecidedForLong) {
    int level = limit.get();
    if (level < 2 * FIRST_WAVE && leap() > 0) {
      limit.set(2 * FIRST_WAVE, "a batch waits that fits under maxWorkers");
      return false;
    }
    Survey.Band upper = survey.band(level / 2, level, load.now);
    Survey.Band lower = survey.band(0, level / 2, load.now);
    if (rules.contains(Rule.GATE)) {
      // Twice as slow is no gain. Noise must clear more, since stopping too soon is slow to undo.
      double spread = Math.max(lower.spread(), upper.isKnown() ? upper.spread() : 0);
      double rise = Math.min(3, Math.max(2, Math.exp(3 * upper.error(lower, spread))));
      if (upper.atLeast() > Math.min(rise * lower.atMost(), 3 * heldRun)
          || upper.failsMoreThan(lower)) {
        stopBelow(level, load.now);
        return true;
      }
      if (!upper.isKnown()) {
        return undecidedForLong && lower.isKnown();
      }
      if (load.age(0.5) > 8 * upper.atMost()) {
        // The workers are held by a slow few among many quick tasks, of which a median knows
        // nothing.
        return true;
      }
    }
    if (level == limit.max()) {
      return true;
    }

    Survey.Band all = survey.band(0, level, load.now);
    heldRun = all.isKnown() ? all.atMost() : Math.max(all.atLeast(), upper.atMost());
    limit.set(nextLevel(), "tasks wait, and run times held up to " + level + " at once");
    startPeriod(load, false);
    return false;
  }

  /**
   * SUSTAINED_RISE: load that flows in passes no gate. One step up in run time is a downstream that
   * got slower for everyone; two in a row, clear of the noise, is contention.
   */
  private boolean stoppedAtSustainedRise(Load load) {
    if (load.now - surveyedAt < SURVEY_EVERY) {
      return false;
    }
    surveyedAt = load.now;
    for (int level = load.running(); level >= 16; level = level * 3 / 4) {
      Survey.Band high = survey.band(level / 2, level, load.now);
      Survey.Band middle = survey.band(level / 4, level / 2, load.now);
      Survey.Band low = survey.band(level / 8, level / 4, load.now);
      double rise = RISE * Math.exp(2 * middle.error(low, middle.spread()));
      if (high.atLeast() > rise * middle.atMost() && middle.atLeast() > rise * low.atMost()) {
        stopBelow(level, load.now);
        return true;
      }
    }
    return false;
  }

  /**
   * LEAP: a batch that fits under the maximum gets a double first wave and, if that holds, up to
   * eight times as many rather than wait for several more. Returns its size, or 0.
   */
  private int leap() {
    return rules.contains(Rule.LEAP) && limit.get() >= FIRST_WAVE && lastDemand <= limit.max()
        ? lastDemand
        : 0;
  }

  /** Where the limit goes if the gate opens. */
  int nextLevel() {
    return limit.clamp(Math.max(3 * limit.get(), Math.min(8 * limit.get(), leap())));
  }

  /** Goes to the middle of the highest octave that was not much worse than the one below it. */
  private void stopBelow(int level, long now) {
    double spread = survey.band(0, level, now).spread();
    int good = level / 2;
    while (good >= 2) {
      Survey.Band upper = survey.band(good / 2, good, now);
      Survey.Band lower = survey.band(good / 4, good / 2, now);
      double rise = Math.max(RISE, Math.exp(upper.error(lower, spread)));
      if (lower.samples() == 0
          || !(upper.atLeast() > rise * lower.atLeast() || upper.failedShare() > 0.5)) {
        break;
      }
      good /= 2;
    }
    limit.set(good - good / 4, "tasks ran slower or failed more with over " + good + " at once");
  }

  private void startPeriod(Load load, boolean held) {
    periodStart = load.now;
    periodPeak = load.demand();
    heldInPeriod = held;
  }

  private static int withHeadroom(int demand) {
    return demand + demand / 2 + 1;
  }
}
