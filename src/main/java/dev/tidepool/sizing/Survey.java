package dev.tidepool.sizing;

import java.util.Arrays;

/**
 * The latest run time at each concurrency. A surge passes through every level, so one wave of tasks
 * shows whether run times rise with concurrency, often before the slow ones have finished.
 */
final class Survey {
  private static final long NONE = 0;
  private static final long RUNNING = -1;

  private final boolean countFailures;
  private long[] starts = new long[0];
  private long[] runs = new long[0];
  private boolean[] failed = new boolean[0];

  /**
   * The levels above {@code from} up to {@code to}. Their median run time lies between {@code
   * atLeast} and {@code atMost}, as some may still run. {@code spread} is the deviation of their
   * logarithms.
   */
  record Band(int samples, double atLeast, double atMost, double spread, double failedShare) {
    boolean isKnown() {
      return atMost < Double.POSITIVE_INFINITY;
    }

    /** The standard error of the logarithm of this median over another, at that spread. */
    double error(Band other, double commonSpread) {
      return 1.25 * commonSpread * Math.sqrt(1.0 / samples + 1.0 / other.samples);
    }

    boolean failsMoreThan(Band lower) {
      return lower.isKnown() && failedShare > lower.failedShare + 0.3;
    }
  }

  Survey(boolean countFailures) {
    this.countFailures = countFailures;
  }

  void started(int level, long now) {
    if (level >= runs.length) {
      starts = Arrays.copyOf(starts, 2 * level);
      runs = Arrays.copyOf(runs, 2 * level);
      failed = Arrays.copyOf(failed, 2 * level);
    }
    // Replacing a task that still runs would leave only the quick ones to be counted.
    if (runs[level] != RUNNING) {
      starts[level] = now;
      runs[level] = RUNNING;
    }
  }

  void finished(int level, long startedAt, long run, boolean succeeded) {
    if (level < runs.length && runs[level] == RUNNING && starts[level] == startedAt) {
      runs[level] = run;
      failed[level] = countFailures && !succeeded;
    }
  }

  void clear() {
    Arrays.fill(runs, NONE);
  }

  Band band(int from, int to, long now) {
    double[] atLeast = new double[to - from];
    double[] atMost = new double[to - from];
    int samples = 0;
    int finished = 0;
    int failures = 0;
    double steps = 0;
    long previous = 0;
    for (int level = from + 1; level <= to && level < runs.length; level++) {
      long run = runs[level];
      if (run == RUNNING) {
        atLeast[samples] = (double) (now - starts[level]);
        atMost[samples++] = Double.POSITIVE_INFINITY;
      } else if (run != NONE) {
        atLeast[samples] = (double) run;
        atMost[samples++] = (double) run;
        failures += failed[level] ? 1 : 0;
        // Steps between neighbours measure the spread without the trend.
        steps += finished++ == 0 ? 0 : Math.abs(Math.log((double) run / previous));
        previous = run;
      }
    }
    if (samples == 0) {
      return new Band(0, 0, Double.POSITIVE_INFINITY, Double.POSITIVE_INFINITY, 0);
    }
    Arrays.sort(atLeast, 0, samples);
    Arrays.sort(atMost, 0, samples);
    double spread = finished < 3 ? Double.POSITIVE_INFINITY : 0.9 * steps / (finished - 1);
    int middle = (samples - 1) / 2;
    return new Band(samples, atLeast[middle], atMost[middle], spread, (double) failures / samples);
  }
}
