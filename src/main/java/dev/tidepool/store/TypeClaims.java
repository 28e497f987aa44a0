package dev.tidepool.store;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.internal.Aging;
import dev.tidepool.internal.StoreFeed;
import java.util.LongSummaryStatistics;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/**
 * How many tasks of one type to hold beyond those that can start at once: about what started in the
 * last tenth of a second. Slow tasks so stay in the store for other nodes, and fast ones move in
 * batches.
 */
final class TypeClaims {

  private static final long WINDOW = MILLISECONDS.toNanos(100);

  /** Claimed and not started. Workers remove from it; the rest is owned by the pool's context. */
  final Set<Lease> waiting = ConcurrentHashMap.newKeySet();

  final LongAdder starts = new LongAdder();

  /** Whether the store is thought to have ready tasks. */
  boolean available;

  final StoreFeed feed;

  private final int most;
  private long windowStart = System.nanoTime();
  private long startsBefore;
  private long claims;
  private long usualPriority;
  private long lastFairPriority = Long.MAX_VALUE;

  TypeClaims(StoreFeed feed, int most) {
    this.feed = feed;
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

  /** As in the pool, such a claim is for lower priorities that have waited long, each in turn. */
  boolean isFairTurn() {
    return Aging.isFairTurn(claims);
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
