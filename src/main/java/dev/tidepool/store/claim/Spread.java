package dev.tidepool.store.claim;

/**
 * Spreads one type's long tasks over the nodes that run it. A node takes them one at a time, and
 * the more it has, the longer it leaves a new one to the others. Owned by the pool's context.
 */
final class Spread {
  /** About how much later than the first an idle node hears of a new task. */
  static final long STEP_MS = 20;

  /**
   * So a task waits for a fifth of a second at most, and that only if it runs for five times as
   * long.
   */
  private static final int MOST_STEPS = 10;

  private static final long LONG_MS = 1_000;

  private int held;

  /** Until one has ended, the tasks may be long. */
  private double usualRunMs = Double.POSITIVE_INFINITY;

  boolean hasLongTasks() {
    return usualRunMs >= LONG_MS;
  }

  long leastAgeMs() {
    return STEP_MS * Math.min(MOST_STEPS, held);
  }

  long mostAtOnce() {
    return held < MOST_STEPS ? 1 : Long.MAX_VALUE;
  }

  void countHeld(int change) {
    held += change;
  }

  void ran(long runMs) {
    usualRunMs = Double.isInfinite(usualRunMs) ? runMs : usualRunMs + (runMs - usualRunMs) / 8;
  }
}
