package dev.tidepool.sizing;

/**
 * Decides when the limit dips well below the present concurrency, whatever the estimate says. A
 * concurrency that never varies tests nothing, as when each caller waits for its last task. And
 * nodes that have all overshot can mislead each other until they all step back together.
 */
final class Doubt {
  private static final double NONE = KneeEstimate.NONE;
  private static final double DEPTH = 0.6;

  /** The limit for this turn, if it dips. */
  double dip = NONE;

  // The lightest load on record, and how slow its tasks were at most, as a logarithm.
  private double lightCrowd = NONE;
  private double lightRunTime = NONE;

  private double crowd;
  private boolean fewerMayBeFaster;
  private int pinnedSamples;
  private int waitingTurns;

  void add(Sample sample, Cohort cohort, double limit) {
    crowd = Math.exp(sample.crowd());
    // While tasks wait, the record slowly loses its force, so that it is renewed now and then.
    lightRunTime -= sample.isExperiment() ? 0.001 : 0;
    boolean isOfDip = dip < NONE && crowd < 1.2 * dip;
    if (isOfDip || (sample.runTime() < lightRunTime && crowd < lightCrowd)) {
      lightRunTime = sample.runTime() + 2 * Math.sqrt(sample.noise());
      lightCrowd = crowd;
    }
    // Under independent arrivals, this product is about 1.
    boolean isSteady = cohort.levels.variance() * crowd < 0.05;
    pinnedSamples = isSteady && crowd < limit - 1 ? pinnedSamples + 1 : 0;
    boolean isUntested = pinnedSamples > 0 && Math.abs(lightCrowd / crowd - 1) < 0.15;
    fewerMayBeFaster = !isOfDip && (isUntested || sample.runTime() > lightRunTime + 0.3);
  }

  void beginTurn(boolean mayDip, boolean tasksWait) {
    waitingTurns = tasksWait ? waitingTurns + 1 : 0;
    boolean isStuck = pinnedSamples > 2 || waitingTurns > 3;
    dip = mayDip && isStuck && fewerMayBeFaster ? DEPTH * crowd : NONE;
  }
}
