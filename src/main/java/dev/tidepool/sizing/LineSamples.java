package dev.tidepool.sizing;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/**
 * How many tasks of each type were past one line, at the latest looks at which that line stood.
 *
 * <p>While tasks wait at a connection pool, every connection is taken. So the tasks that hold one
 * always add up to the pool's size, however they trade places. Tasks that have given theirs back
 * and wait elsewhere come and go at random, and such a count varies by as much as its mean. So if a
 * type has 60 tasks past the line and adds 55 to the variance of the sum, about 55 of them are
 * elsewhere.
 */
public final class LineSamples {
  private static final int MOST = 64;

  /** Fewer samples than this tell nothing of a type. */
  private static final int FEWEST = 8;

  /** Tasks that are elsewhere show only as they come and go, which takes some run times. */
  private static final int RUNS_COVERED = 8;

  // The share of tasks that may be elsewhere. The gap keeps noise from breaking up the members.
  private static final double MOST_TO_JOIN = 0.4;
  private static final double MOST_TO_STAY = 0.7;

  private static final int VERDICTS_REMEMBERED = 128;

  /** One type's counts. */
  public static class Series {
    /** Its tasks that are past the line at the present look. */
    public int past;

    /** Whether it is held to the line's size. It then takes more to show that it should not be. */
    public boolean isMember;

    private final int[] counts = new int[MOST];

    /** The index of its first sample; -1 before it. It had no tasks at the earlier ones. */
    private int first = -1;

    // As of the last call of steady().
    private double mean;
    private double variance;
    private double elsewhere;

    // Means over many times as many samples.
    private double usualShareElsewhere;
    private double usualElsewhere;
    private double usualVariance;

    private int verdicts;

    private void forget() {
      first = -1;
      verdicts = 0;
    }

    /** Whether most of its tasks are surely elsewhere, and not just by chance. */
    boolean isMostlyElsewhere() {
      return elsewhere > 1 + whole() * (isMember ? MOST_TO_STAY : MOST_TO_JOIN);
    }

    /** The part of its gains that was nobody's loss, from about 0 to 1. It is 1 if it had none. */
    public double gainsFromNobody() {
      return usualVariance > 0 ? usualElsewhere / usualVariance : 1;
    }

    /** What it would add to the variance of the sum if all its tasks were elsewhere. */
    private double whole() {
      return Math.max(mean, variance);
    }

    /** By how much the sum would vary less without it. */
    double noise() {
      return 2 * elsewhere - variance;
    }
  }

  private final long[] times = new long[MOST];
  private final int[] sums = new int[MOST];
  private int size;
  private long spacing;

  /**
   * Takes a sample of these, unless it is too soon after the last. Returns whether it did.
   *
   * @param waiters those of them that have stood in the line
   */
  public boolean add(
      Collection<? extends Series> all,
      Collection<? extends Series> waiters,
      long now,
      double longestRun) {
    if (size > 0 && now - times[size - 1] < spacing) {
      return false;
    }
    if (hasOnlyGrown(waiters)) {
      size = 0;
      spacing = 0;
      all.forEach(Series::forget);
    } else if (size == MOST) {
      makeRoom(all, now, RUNS_COVERED * longestRun);
    }
    for (Series series : all) {
      series.counts[size] = series.past;
      series.first = series.first < 0 ? size : series.first;
    }
    times[size++] = now;
    return true;
  }

  /**
   * Whether more are past the line than ever, and their number has never really fallen. That is a
   * pool which is still opening its connections, and the samples so far would pass for tasks that
   * come and go.
   */
  private boolean hasOnlyGrown(Collection<? extends Series> waiters) {
    sum(waiters);
    int highest = 0;
    for (int i = 0; i < size; i++) {
      if (sums[i] < highest - 1) {
        return false;
      }
      highest = Math.max(highest, sums[i]);
    }
    // A look may catch one task on its way, so a single further one tells nothing.
    return size > 0
        && waiters.stream().mapToInt(series -> series.past).sum() > Math.max(highest, sums[0] + 1);
  }

  /** Drops the oldest sample or, if the rest would cover too little time, every second one. */
  private void makeRoom(Collection<? extends Series> all, long now, double cover) {
    boolean thins = now - times[0] < cover;
    int step = thins ? 2 : 1;
    spacing = Math.min((long) (cover / MOST), thins ? 2 * (now - times[0]) / MOST : spacing);
    size = thins ? MOST / 2 : MOST - 1;
    for (int i = 0; i < size; i++) {
      times[i] = times[1 + step * i];
    }
    for (Series series : all) {
      for (int i = 0; i < size; i++) {
        series.counts[i] = series.counts[1 + step * i];
      }
      series.first =
          series.first < 0 ? -1 : thins ? series.first / 2 : Math.max(0, series.first - 1);
    }
  }

  public boolean areEnough() {
    return size >= FEWEST;
  }

  /**
   * Those of these whose tasks keep a steady sum, once the ones that are mostly elsewhere are left
   * out. None does if the line is only a lock that tasks pass on their way.
   */
  public <T extends Series> List<T> steady(Collection<T> all) {
    List<T> left = new ArrayList<>(all);
    List<T> noisy;
    do {
      sum(left);
      left.forEach(this::measure);
      // The noisiest go first, since their noise may be all that speaks against the others.
      noisy =
          left.stream()
              .filter(Series::isMostlyElsewhere)
              .sorted(Comparator.comparingDouble(series -> -series.noise()))
              .toList();
      left.removeAll(noisy.subList(0, (noisy.size() + 3) / 4));
    } while (!noisy.isEmpty());
    all.forEach(LineSamples::remember);
    // If only one is past the line, it may be working for all the others, as in a group commit.
    double places = mean(sums);
    boolean hasMembers = left.stream().anyMatch(series -> series.isMember);
    double mostVariance = hasMembers ? 1 + MOST_TO_STAY * places : MOST_TO_JOIN * places;
    return places >= 1.5 && covariance(sums, sums) <= mostVariance ? left : List.of();
  }

  /** The latest samples alone would sooner or later let any type pass by chance. */
  private static void remember(Series series) {
    double share = Math.max(0, Math.min(1, series.elsewhere / Math.max(0.1, series.whole())));
    series.verdicts = Math.min(VERDICTS_REMEMBERED, series.verdicts + 1);
    series.usualShareElsewhere += (share - series.usualShareElsewhere) / series.verdicts;
    series.usualElsewhere += (series.elsewhere - series.usualElsewhere) / series.verdicts;
    series.usualVariance += (series.variance - series.usualVariance) / series.verdicts;
  }

  private void sum(Collection<? extends Series> chosen) {
    Arrays.fill(sums, 0);
    for (Series series : chosen) {
      for (int i = 0; i < size; i++) {
        sums[i] += series.counts[i];
      }
    }
  }

  private void measure(Series series) {
    series.mean = mean(series.counts);
    series.variance = covariance(series.counts, series.counts);
    series.elsewhere = covariance(series.counts, sums);
  }

  /**
   * Whether one of the steady is known to spend its time behind the line: its gains were the
   * others' losses, or it has been watched for long enough that tasks elsewhere would have shown.
   */
  public boolean isProven(Series series, double run) {

    boolean trades = series.variance > 0 && series.elsewhere <= series.variance / 3;
    boolean isWatched = times[size - 1] - times[series.first] >= 2 * run;
    return size - series.first >= FEWEST
        && (trades || (isWatched && series.usualShareElsewhere < MOST_TO_JOIN))
        && series.elsewhere <= MOST_TO_JOIN * series.whole();
  }

  /** Whether the type had far more tasks past the line than all the steady ones together. */
  public static boolean exceeds(Series series, int places) {
    return series.mean > 1.5 * places + 1 && series.usualShareElsewhere > MOST_TO_STAY;
  }

  /** How many tasks of these were past the line together: the median of the latest samples. */
  public int latestSum(Collection<? extends Series> chosen) {
    sum(chosen);
    int from = Math.max(0, size - FEWEST + 1);
    Arrays.sort(sums, from, size);
    return sums[(from + size) / 2];
  }

  private double mean(int[] values) {
    return Arrays.stream(values, 0, size).average().orElse(0);
  }

  private double covariance(int[] one, int[] other) {
    double products = 0;
    for (int i = 0; i < size; i++) {
      products += (double) one[i] * other[i];
    }
    return products / size - mean(one) * mean(other);
  }
}
