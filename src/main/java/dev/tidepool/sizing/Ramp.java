package dev.tidepool.sizing;

import java.util.Set;

/** Raises the limit while no knee is known, and stops at the first sign of one. */
final class Ramp {
  /** How many tasks are let in on no evidence: a wrong guess this size is over in a dozen runs. */
  static final int FIRST_WAVE = 64;

  /** Run times that double when concurrency doubles mean no gain; this leaves room for noise. */
  private static final double RISE = 1.7;

  private final Limit limit;
  private final Survey survey;
  private final Set<Rule> rules;
  private long periodStart;
  private int periodPeak;
  private int peakDemand;
  private boolean heldInPeriod;

  Ramp(Limit limit, Survey survey, Set<Rule> rules, long now) {
    this.limit = limit;
    this.survey = survey;
    this.rules = rules;
    periodStart = now;
  }

  /** Returns true once the limit is as near the knee as a ramp can tell. */
  boolean tick(Load load, long lull) {
    boolean demandGrew = load.demand() > peakDemand;
    peakDemand = Math.max(peakDemand, load.demand());
    periodPeak = Math.max(periodPeak, load.demand());
    if (rules.contains(Rule.SUSTAINED_RISE) && stoppedAtSustainedRise(load)) {
      return true;
    }
    boolean periodOver = load.now - periodStart > lull;
    if (!load.heldBy(limit.get())) {
      if (periodOver) {
        // LULL: a limit that earlier work earned must not flood a downstream it never met.
        limit.set(
            Math.min(limit.get(), Math.max(FIRST_WAVE, withHeadroom(periodPeak))),
            "the limit was not needed");
        peakDemand = periodPeak;
        startPeriod(load, false);
      }
      return false;
    }
    if (!heldInPeriod) {
      startPeriod(load, true);
      periodOver = false;
    }
    if (rules.contains(Rule.FLOW)
        && demandGrew
        && load.waiting <= FIRST_WAVE
        && limit.get() < limit.max()) {
      // FLOW: a short queue of new arrivals is a burst or a slower downstream. Both need threads
      // now.
      limit.set(withHeadroom(load.demand()), "tasks arrive faster than they finish");
      startPeriod(load, false);
      return false;
    }
    return gate(load, periodOver);
  }

  /** GATE: a backlog gets more workers only when the last ones added ran as fast as the first. */
  private boolean gate(Load load, boolean undecidedForLong) {
    int level = limit.get();
    Survey.Band upper = survey.band(level / 2, level, load.now);
    Survey.Band lower = survey.band(0, level / 2, load.now);
    if (rules.contains(Rule.GATE)) {
      if (upper.atLeast() > 2 * lower.atMost() || upper.failsMoreThan(lower)) {
        stopBelow(level, load.now);
        return true;
      }
      if (!upper.isKnown()) {
        return undecidedForLong && lower.isKnown();
      }
    }
    if (level == limit.max()) {
      return true;
    }
    // LEAP: a batch that fits under the maximum would otherwise wait for several waves.
    boolean leap = rules.contains(Rule.LEAP) && level >= FIRST_WAVE && load.demand() <= limit.max();
    limit.set(
        leap ? Math.max(3 * level, load.demand()) : 3 * level,
        "tasks wait, and run times held up to " + level + " at once");
    startPeriod(load, false);
    return false;
  }

  /**
   * SUSTAINED_RISE: load that flows in passes no gate. One step up in run time is a downstream that
   * got slower for everyone; two in a row, clear of the noise, is contention.
   */
  private boolean stoppedAtSustainedRise(Load load) {
    for (int level = load.running(); level >= 16; level = level * 3 / 4) {
      Survey.Band high = survey.band(level / 2, level, load.now);
      Survey.Band middle = survey.band(level / 4, level / 2, load.now);
      Survey.Band low = survey.band(level / 8, level / 4, load.now);
      double rise =
          RISE
              * Math.exp(2 * Math.hypot(middle.error(), Math.min(low.error(), 2 * middle.error())));
      if (high.atLeast() > rise * middle.atMost() && middle.atLeast() > rise * low.atMost()) {
        stopBelow(level, load.now);
        return true;
      }
    }
    return false;
  }

  /** Goes to the middle of the highest octave that was not much worse than the one below it. */
  private void stopBelow(int level, long now) {
    int good = level / 2;
    while (good >= 2) {
      Survey.Band upper = survey.band(good / 2, good, now);
      Survey.Band lower = survey.band(good / 4, good / 2, now);
      if (lower.samples() == 0
          || !(upper.atLeast() > RISE * lower.atLeast() || upper.failedShare() > 0.5)) {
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
    return demand + demand / 4 + 1;
  }
}
