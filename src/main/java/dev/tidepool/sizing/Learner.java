package dev.tidepool.sizing;

import org.jspecify.annotations.Nullable;

/**
 * Chooses a limit from the {@link KneeEstimate}. The limit is in turn a cautious and a hopeful
 * reading of it. So it explores as far as the estimate is unsure, and a limit that makes tasks wait
 * is always under test.
 */
final class Learner {
  private static final double NONE = KneeEstimate.NONE;

  // The quantiles of the estimate for cautious turns, for hopeful ones and for the rare bold one.
  private static final double CAUTIOUS = 0.42;
  private static final double HOPEFUL = 0.65;
  private static final double BOLD = 0.93;

  final Turns turns = new Turns();
  final Sampler sampler;
  final Reach reach;

  /** Whether nothing suggests a knee up to the concurrency that has been served. */
  boolean seemsOpen;

  /** The highest knee that was likely of late. Only this is a reason to shed a task. */
  double atBest = NONE;

  private final RunTimes runs;
  private final Doubt doubt = new Doubt();

  /** Null until the first sample, since it is large. */
  private @Nullable KneeEstimate knee;

  private int samples;
  private double lastCrowd;
  private double wanted = NONE;
  private double median = NONE;

  /** Half of a concurrency at which most tasks ran out of time, which hides how slow they were. */
  private double afterTimeouts = NONE;

  Learner(RunTimes runs) {
    this.runs = runs;
    reach = new Reach(runs);
    sampler = new Sampler(this, runs);
  }

  double limit() {
    return sampler.hung + Math.max(1, Math.rint(Math.min(wanted, reach())));
  }

  /** Whether that is the likelier, and nothing else asks for fewer just now. */
  boolean isKneeAtLeast(double level) {
    return Math.min(median, Math.min(afterTimeouts, doubt.dip)) >= level;
  }

  double reach() {
    return reach.limit(seemsOpen || samples < 2);
  }

  double quantile(double probability) {
    return knee == null ? NONE : knee.quantile(probability);
  }

  /** A knee is claimed only if it is likely, and tasks have been held back to test it. */
  Decision conclude(double perSecond) {
    return sampler.heldAt >= 0 && quantile(0.7) < reach()
        ? new Decision(
            Decision.Cause.KNEE,
            rounded(quantile(0.5)),
            rounded(quantile(0.1)),
            rounded(quantile(0.9)),
            perSecond)
        : new Decision(
            Decision.Cause.NO_KNEE,
            rounded(reach.steady()),
            1,
            (int) Math.round(reach.served),
            perSecond);
  }

  /** The estimate knows no knee above 512. */
  private static int rounded(double level) {
    return level == NONE ? 512 : (int) Math.max(1, Math.round(level));
  }

  /** With the concurrency at which the cohort's tasks were served, or 0 if they still run. */
  void add(Sample sample, Cohort cohort, double served) {
    samples++;
    lastCrowd = Math.exp(sample.crowd());
    afterTimeouts = 2 * cohort.late > cohort.done ? lastCrowd / 2 : NONE;
    reach.served(served, sample.isExperiment());
    doubt.add(sample, cohort, Math.min(wanted, reach()));
    add(sample);
    reach.admitQueue(sample.isExperiment() && served > 0, seemsOpen);
    atBest = Math.max(quantile(0.8), 0.8 * Math.min(atBest, 512));
  }

  void add(Sample sample) {
    knee = knee == null ? new KneeEstimate() : knee;
    knee.add(sample);
    choose();
  }

  void look(Observation seen, int max) {
    sampler.busyTypes = seen.busyTypes();
    reach.look(seen, max);
    if (turns.advance(seen, Math.max(runs.mean(), runs.typical() / 2))) {
      doubt.beginTurn(turns.isEvery(2, 0), seen.waiting() > 0);
      choose();
    } else if (seen.urgent() && doubt.dip < NONE) {
      // A mere doubt must not cost a task its deadline.
      doubt.dip = NONE;
      choose();
    }
  }

  private void choose() {
    double tried = Math.max(reach.served, lastCrowd);
    median = quantile(0.5);
    seemsOpen = samples > 0 && quantile(0.15) > tried && median > 2 * tried;
    // Mixed calls blur the knee, and too few cost more than too many.
    double headroom = 1.04 + 0.11 * Math.max(0, Math.min(3, sampler.variance) - 1);
    double believed = seemsOpen || samples < 2 ? NONE : headroom * readingForThisTurn();
    // Below what a plain pool would run, the limit falls only by halves.
    believed = Math.max(believed, Math.min(lastCrowd, Reach.FIRST_WAVE) / 2);
    wanted = Math.min(believed, Math.min(afterTimeouts, doubt.dip));
  }

  /** The square roots widen the swing of a small limit, which needs that for the same evidence. */
  private double readingForThisTurn() {
    double low = quantile(CAUTIOUS);
    if (turns.isEvery(1, 0)) {
      return low - 0.15 * Math.sqrt(low);
    } else if (!turns.isEvery(1, 1)) {
      // At rest. Rounding up is the cheaper mistake.
      return low + 0.35;
    }
    // Tasks must not miss their deadlines for a knee that is far from sure.
    double high =
        turns.isEvery(8, 1) || (reach.isUrgent && quantile(BOLD) > 3 * low)
            ? Math.min(3 * low, quantile(BOLD))
            : Math.min(1.85 * low, quantile(HOPEFUL));
    return 1.03 * high + 0.3 * Math.sqrt(high);
  }
}
