package dev.tidepool.store.claim;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.TaskHandler;
import dev.tidepool.core.Lane;
import dev.tidepool.core.Prefetch;
import dev.tidepool.pool.Pool;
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

  final String type;
  final Lane lane;
  final TaskHandler handler;
  final Prefetch prefetch;
  final ClaimOrder order;
  final Spread spread = new Spread();

  /** Claimed, and about to be offered to the pool. */
  int unoffered;

  private final int most;
  private long windowStart = System.nanoTime();
  private long startsBefore;

  TypeClaims(Pool pool, String type, Runnable onRoom) {
    this.type = type;
    order = new ClaimOrder(type);
    lane = pool.types.lane(type);
    handler = pool.types.handler(type);
    prefetch = new Prefetch(lane, onRoom);
    // One batch runs while the next is claimed.
    most = (int) Math.min(2L * pool.options.getLoadSize(), pool.options.getQueueCapacity() / 2);
  }

  int reserve() {
    long age = System.nanoTime() - windowStart;
    if (age >= WINDOW) {
      startsBefore = starts.sumThenReset() * WINDOW / age;
      windowStart += age;
    }
    return (int) Math.min(most, 1 + Math.max(startsBefore, starts.sum()));
  }
}
