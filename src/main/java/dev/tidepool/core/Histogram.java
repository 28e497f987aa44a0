package dev.tidepool.core;

import dev.tidepool.api.PoolStats;
import java.util.Arrays;

/** Durations in eight buckets an octave, cheap enough to record under the pool's lock. */
final class Histogram {
  static final PoolStats.Times NONE = new PoolStats.Times(0, 0, 0, 0);

  private static final int[] EMPTY = {};

  /** Empty after an interval without a duration, since it is large and most types are idle. */
  private int[] buckets = EMPTY;

  private long count;
  private long sum;
  private long max;

  void add(long nanos) {
    buckets = buckets == EMPTY ? new int[64 * 8] : buckets;
    int shift = 60 - Long.numberOfLeadingZeros(nanos | 8);
    buckets[shift * 8 + (int) (nanos >>> shift)]++;
    count++;
    sum += nanos;
    max = Math.max(max, nanos);
  }

  long count() {
    return count;
  }

  /** Sums up, and starts again. */
  PoolStats.Times drain() {
    if (count == 0) {
      buckets = EMPTY;
      return NONE;
    }
    PoolStats.Times times =
        new PoolStats.Times(millis(sum / count), percentile(0.5), percentile(0.99), millis(max));
    Arrays.fill(buckets, 0);
    count = 0;
    sum = 0;
    max = 0;
    return times;
  }

  private double percentile(double share) {
    long left = (long) Math.ceil(share * count);
    int index = 0;
    while (left > buckets[index]) {
      left -= buckets[index++];
    }
    int shift = Math.max(0, index / 8 - 1);
    long middle = ((long) (index - shift * 8) << shift) + (1L << shift) / 2;
    return millis(Math.min(max, middle));
  }

  /** To the microsecond. */
  static double millis(long nanos) {
    return Math.round(nanos / 1e3) / 1e3;
  }
}
