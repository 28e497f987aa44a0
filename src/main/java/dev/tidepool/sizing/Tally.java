package dev.tidepool.sizing;

/** Throughput by counting, between ticks at which the limit held tasks back. Lulls are left out. */
final class Tally {
  private long count;
  private long nanos;
  private long sinceTick;

  /** The time of the last tick, or -1 if the limit held nothing back then. */
  private long heldAt = -1;

  void finished() {
    sinceTick++;
  }

  void tick(long now, boolean held) {
    if (held && heldAt >= 0) {
      count += sinceTick;
      nanos += now - heldAt;
    }
    heldAt = held ? now : -1;
    sinceTick = 0;
  }

  long count() {
    return count;
  }

  double perNano() {
    return (double) count / Math.max(1, nanos);
  }
}
