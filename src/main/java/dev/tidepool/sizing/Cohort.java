package dev.tidepool.sizing;

import java.util.Arrays;

/**
 * The first tasks that started within one range of concurrency. Those that still run give a lower
 * bound on their run times, so a crowd shows before its slow tasks have finished. A failure counts
 * as a run that never ends.
 */
final class Cohort {
  private static final int SIZE = 48;
  private static final int LEAST_SIZE = 8;
  private static final long RUNNING = -1;
  private static final long FAILED = Long.MAX_VALUE / 2;

  /** Cohorts are compared by this quantile, which is known sooner than the median is. */
  private static final double QUICK = 0.25;

  // How many times slower a cohort must be to count as slower, without noise and with any.
  private static final double LEAST_RISE = 1.35;
  private static final double MOST_RISE = 2.8;

  /** Long enough for the slow tasks of a mix to have gathered on the workers. */
  private static final long LEAST_AGE = 20_000_000;

  private static final long LEAST_MEMORY = 1_000_000_000;

  private final long openedAt;
  private final long[] starts = new long[SIZE];
  private final long[] runs = new long[SIZE];
  private int size;
  private int running;
  private int successes;
  private int abandoned;
  private int highest;

  Cohort(long now) {
    openedAt = now;
  }

  void started(int level, long now) {
    // While concurrency climbs, the tasks that meet the largest crowd take the place of earlier
    // ones.
    int index =
        size < SIZE ? size++ : level > highest && runs[level % SIZE] == RUNNING ? level % SIZE : -1;
    if (index >= 0) {
      running += runs[index] == RUNNING ? 0 : 1;
      starts[index] = now;
      runs[index] = RUNNING;
      highest = Math.max(highest, level);
    }
  }

  void finished(long startedAt, long run, Outcome outcome) {
    for (int i = 0; running > 0 && i < size; i++) {
      if (starts[i] == startedAt && runs[i] == RUNNING) {
        running--;
        if (outcome == Outcome.THROTTLED) {
          // It never reached the work, so it leaves its place to another.
          size--;
          starts[i] = starts[size];
          runs[i] = runs[size];
          runs[size] = 0;
          return;
        }
        successes += outcome == Outcome.SUCCEEDED ? 1 : 0;
        abandoned += outcome == Outcome.ABANDONED ? 1 : 0;
        runs[i] = outcome == Outcome.SUCCEEDED ? run : FAILED;
        return;
      }
    }
  }

  /** The highest concurrency at which one of its tasks started. */
  int level() {
    return highest;
  }

  /** Whether later cohorts can be judged by it. The wider its spread, the more tasks that takes. */
  boolean isTelling(long now) {
    double spread = spread(now);
    return now - openedAt >= LEAST_AGE
        && (size == SIZE || !(size < LEAST_SIZE + 24 * spread * spread));
  }

  /**
   * The deviation of the logarithms so far, from two quantiles that are about one deviation apart.
   */
  private double spread(long now) {
    return Math.max(0, Math.log(quantile(0.6, now).atLeast / quantile(QUICK, now).atLeast));
  }

  boolean isLargeEnough() {
    return size >= LEAST_SIZE;
  }

  /** Whether the two were measured at about the same time. */
  boolean isNear(Cohort other, RunTimes usual) {
    return Math.abs(openedAt - other.openedAt) <= 2 * memory(usual);
  }

  /** Whether it is time for a new one in its place. */
  boolean isSpent(long now, RunTimes usual) {
    return now - openedAt > memory(usual);
  }

  /** What was measured longer ago may differ for any reason. */
  private static double memory(RunTimes usual) {
    return usual.mean() == 0 ? Double.POSITIVE_INFINITY : LEAST_MEMORY + 20 * usual.mean();
  }

  boolean hasSuccess() {
    return successes > 0;
  }

  boolean hasMostlyFailed(long now) {
    return quantile(QUICK, now).atLeast == Double.POSITIVE_INFINITY;
  }

  boolean wasAbandoned() {
    return 2 * abandoned > size - running;
  }

  /** How long its quick quarter takes; infinite until that is known. */
  double quick(long now) {
    return quantile(QUICK, now).atMost();
  }

  /**
   * Above 0 if this one is slower than the other, below 0 if it is not or they cannot be compared,
   * and 0 while that depends on tasks that still run.
   */
  int compareTo(Cohort other, long now) {
    if (!isLargeEnough() || !other.isLargeEnough()) {
      return -1;
    }
    Estimate own = quantile(QUICK, now);
    Estimate theirs = other.quantile(QUICK, now);
    double error = error(other, now);
    double rise = error < 1 ? Math.min(MOST_RISE, LEAST_RISE * Math.exp(2 * error)) : MOST_RISE;
    return own.atLeast > rise * theirs.atMost()
        ? 1
        : own.atMost() <= rise * theirs.atLeast ? -1 : 0;
  }

  /** By how many seconds a second run times have grown, at least, since the earlier one. */
  double slopeSince(Cohort earlier, long now) {
    return (quantile(QUICK, now).atLeast - earlier.quick(now))
        / Math.max(1, openedAt - earlier.openedAt);
  }

  /** Whether it is slower beyond chance, however slightly. */
  boolean isAnySlowerThan(Cohort other, long now) {
    return quick(now) > other.quick(now) * Math.exp(0.05 + 3 * error(other, now));
  }

  /** The standard error of the logarithm of the ratio between the two. */
  private double error(Cohort other, long now) {
    return 1.4 * other.spread(now) * Math.sqrt(1.0 / size + 1.0 / other.size);
  }

  private record Estimate(double atLeast, boolean isKnown) {
    double atMost() {
      return isKnown ? atLeast : Double.POSITIVE_INFINITY;
    }
  }

  /** After Kaplan and Meier: a task that still runs counts for as long as it has run. */
  private Estimate quantile(double share, long now) {
    // Twice the time, and one more for a task that still runs.
    long[] times = new long[size];
    Arrays.setAll(times, i -> runs[i] == RUNNING ? 2 * (now - starts[i]) + 1 : 2 * runs[i]);
    Arrays.sort(times);
    double surviving = 1;
    double reached = 0;
    for (int left = size; left > (1 - share) * LEAST_SIZE - 1; left--) {
      long time = times[size - left];
      reached = time == 2 * FAILED ? Double.POSITIVE_INFINITY : time / 2.0;
      surviving *= time % 2 == 0 ? 1 - 1.0 / left : 1;
      if (surviving < 1 - share || time == 2 * FAILED) {
        return new Estimate(reached, true);
      }
    }
    return new Estimate(reached, false);
  }
}
