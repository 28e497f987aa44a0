package dev.tidepool.sizing;

/** Whether tasks start faster now than they did a second ago. */
final class StartRate {
  private static final long PERIOD = 500_000_000;

  /** Starts in the present period, and in the two before it. */
  private final int[] counts = new int[3];

  private long periodStart;

  void add(long now) {
    roll(now);
    counts[0]++;
  }

  boolean hasRisen(long now) {
    roll(now);
    double expected = counts[2] * (1 + (double) (now - periodStart) / PERIOD);
    // A quarter more, and beyond what chance explains.
    return counts[0] + counts[1] > 1.25 * expected + 3 * Math.sqrt(expected)
        || counts[0]
            > 1.25 * counts[1] * (now - periodStart) / PERIOD + 8 + 3 * Math.sqrt(counts[0]);
  }

  private void roll(long now) {
    for (int i = 0; now - periodStart >= PERIOD; i++) {
      counts[2] = counts[1];
      counts[1] = counts[0];
      counts[0] = 0;
      periodStart = i < 3 ? periodStart + PERIOD : now;
    }
  }
}
