package dev.tidepool.store.claim;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.TaskHandler;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Prefetch;
import dev.tidepool.pool.Pool;
import dev.tidepool.store.db.Row;
import dev.tidepool.util.Aging;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/**
 * How many tasks of one type to hold beyond those that can start at once: about what started in the
 * last tenth of a second. Slow tasks so stay in the store for other nodes, and fast ones move in
 * batches.
 */
final class TypeClaims {

  /** An upper bound that lets every priority through. */
  static final long ANY_PRIORITY = Integer.MAX_VALUE + 1L;

  private static final long WINDOW = MILLISECONDS.toNanos(100);

  /** Claimed and not started. Workers remove from it; the rest is owned by the pool's context. */
  final Set<Lease> waiting = ConcurrentHashMap.newKeySet();

  final LongAdder starts = new LongAdder();

  /** Whether the store is thought to have ready tasks. */
  boolean available;

  final String type;
  final Lane lane;
  final TaskHandler handler;
  final Prefetch prefetch;
  final Bookmarks bookmarks;

  private final int most;
  private long windowStart = System.nanoTime();
  private long startsBefore;
  private long claims;
  private long usualPriority;
  private long lastFairPriority = ANY_PRIORITY;

  TypeClaims(Pool pool, String type, Runnable onRoom) {
    this.type = type;
    bookmarks = new Bookmarks(type);
    lane = pool.types.lane(type);
    handler = pool.types.handler(type);
    prefetch = new Prefetch(lane, onRoom);
    most = Math.min(pool.options.getLoadSize(), pool.options.getQueueCapacity() / 2);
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
   * Whether this claim is for lower priorities that have waited long, so that they do not starve.
   */
  boolean isFairTurn() {
    return Aging.isFairTurn(claims);
  }

  long fairBelow() {
    return Math.min(usualPriority, lastFairPriority);
  }

  /** The rows are in order, and full if the claim got all that it asked for. */
  void claimed(boolean fair, boolean full, List<Row> rows) {
    claims++;
    long lowest = ANY_PRIORITY;
    for (int i = 0; i < rows.size(); i++) {
      lowest = rows.get(i).number("priority");
      if (i == rows.size() - 1 || rows.get(i + 1).number("priority") != lowest) {
        bookmarks.mark(rows.get(i));
      }
    }
    if (fair) {
      lastFairPriority = lowest;
    } else {
      available = full;
      usualPriority = lowest;
    }
  }
}
