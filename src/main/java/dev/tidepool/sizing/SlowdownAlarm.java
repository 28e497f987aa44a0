package dev.tidepool.sizing;

/**
 * Notices when run times jump to more than twice the usual: a cumulative sum (CUSUM) test on their
 * logarithms. The wider their usual spread, the more evidence it wants.
 */
final class SlowdownAlarm {
  private static final int LEAST_SAMPLES = 16;
  private static final int MEMORY = 256;

  /** Shorter runs than this are stretched by the scheduler and the collector, not by a crowd. */
  private static final long LEAST_RUN = 5_000_000;

  // Of the binary logarithms of successful runs.
  private int samples;
  private double mean;
  private double variance;

  /**
   * The doublings beyond the first, summed over the present streak of slow runs. One run adds at
   * most two.
   */
  private double excess;

  private int streak;
  private double streakDoublings;

  /**
   * The first to finish are the quick ones, so the usual is known only after two rounds at this
   * level.
   */
  void add(int level, long run, Outcome outcome) {
    double log = log2(run);
    double doublings = samples < LEAST_SAMPLES + 2 * level || run < LEAST_RUN ? 0 : log - mean;
    // An interrupt may have cut it short, so its run time says less than its lateness does.
    doublings = outcome == Outcome.ABANDONED ? Math.max(2, doublings) : doublings;
    boolean wasCalm = excess <= 2;
    excess = Math.max(0, excess + Math.min(3, doublings) - 1);
    streak = excess == 0 ? 0 : streak + 1;
    streakDoublings = excess == 0 ? 0 : streakDoublings + doublings;
    if (outcome == Outcome.SUCCEEDED && wasCalm) {
      samples = Math.min(MEMORY + 4 * level, samples + 1);
      double deviation = log - mean;
      mean += deviation / samples;
      variance += (deviation * (log - mean) - variance) / samples;
    }
  }

  boolean isRaised() {
    return streak >= 4 && excess > 5 + 7 * variance;
  }

  /** How many times slower the streak is. */
  double slowdown() {
    return Math.pow(2, streakDoublings / Math.max(1, streak));
  }

  /** Ends the streak, and takes the next successes for the usual. */
  void reset() {
    excess = 0;
    streak = 0;
    streakDoublings = 0;
    samples = 0;
  }

  /** Within 0.09, and cheap enough for every task. */
  private static double log2(long value) {
    return Double.doubleToRawLongBits((double) value) * 0x1p-52 - 1023;
  }
}
