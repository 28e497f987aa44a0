package dev.tidepool.store;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.LongSummaryStatistics;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/**
 * How many tasks of one type to hold beyond those that can start at once: about what started in the
 * last tenth of a second. Slow tasks so stay in the store for other nodes, and fast ones move in
 * batches.
 */
final class Appetite {
  /**
   * As in the pool, every tenth claim is for lower priorities that have waited this long, each in
   * turn.
   */
  static final long STARVING_MS = 5_000;

  private static final int FAIR_TURN = 10;
  private static final long WINDOW = MILLISECONDS.toNanos(100);

  /** Claimed and not started. Workers remove from it; the rest is owned by the pool's context. */
  final Set<Lease> waiting = ConcurrentHashMap.newKeySet();

  final LongAdder starts = new LongAdder();

  /** Whether the store is thought to have ready tasks. */
  boolean available;

  private final int most;
  private long windowStart = System.nanoTime();
  private long startsBefore;
  private long claims;
  private long usualPriority;
  private long lastFairPriority = Long.MAX_VALUE;

  Appetite(int most) {
    this.most = most;
  }

  int reserve() {
    long age = System.nanoTime() - windowStart;
    if (age >= WINDOW) {
      startsBefore = starts.sumThenReset() * WINDOW / age;
      windowStart += age;
    }
    return (int) Math.min(most, 1 + Math.max(startsBefore, starts.sum()));
  }

  /**
   * How many to claim, given room for {@code spare} to start at once. Small top-ups are put off.
   */
  int wanted(int spare) {
    int reserve = reserve();
    int held = waiting.size();
    return spare < 0 || (spare == 0 && held > reserve / 2)
        ? 0
        : Math.max(0, spare + reserve - held);
  }

  boolean isFairTurn() {
    return claims % FAIR_TURN == FAIR_TURN - 1;
  }

  long fairBelow() {
    return Math.min(usualPriority, lastFairPriority);
  }

  void claimed(boolean fair, int wanted, LongSummaryStatistics priorities) {
    claims++;
    if (fair) {
      lastFairPriority = priorities.getMin();
    } else {
      available = priorities.getCount() == wanted;
      usualPriority = priorities.getMin();
    }
  }
}
