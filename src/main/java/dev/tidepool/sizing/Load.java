package dev.tidepool.sizing;

import java.util.Arrays;

/** An observation without its hung tasks, as the rules see it. */
final class Load {
  final long now;
  final int waiting;

  /** Youngest first. */
  private final long[] ages;

  Load(long now, long[] ages, int waiting) {
    this.now = now;
    this.ages = ages;
    this.waiting = waiting;
    Arrays.sort(ages);
  }

  int running() {
    return ages.length;
  }

  int demand() {
    return ages.length + waiting;
  }

  /** Whether this limit is what holds tasks back. */
  boolean heldBy(int limit) {
    return waiting > 0 && ages.length >= limit;
  }

  /** Whether nine in ten of the running tasks started after that time. */
  boolean turnedOverSince(long time) {
    return age(0.9) <= now - time;
  }

  /** The age that this share of the running tasks is under. */
  long age(double share) {
    return ages.length == 0 ? 0 : ages[(int) (share * (ages.length - 1))];
  }
}
