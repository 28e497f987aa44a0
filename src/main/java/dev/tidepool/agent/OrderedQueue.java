package dev.tidepool.agent;

import dev.tidepool.core.Chain;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;

/**
 * What is known of one of Vert.x's ordered queues. It shows a task to the worker pool only when
 * that task's turn has come, but its length can be read at each turn. A task that has joined since
 * the turn before is taken to have come half way between the two. Times are nanoseconds. Safe on
 * any thread.
 */
final class OrderedQueue {
  /**
   * @param inOrder the part that would have remained had the queue never lacked a thread
   */
  record Wait(long total, long inOrder) {}

  final Chain chain = new Chain();

  /** Whether it holds a worker verticle's events, and not calls of {@code executeBlocking}. */
  volatile boolean hasEvents;

  /** How many of its last runs in a row were too short to be counted event by event. */
  volatile int quickRuns;

  /** Whether its events may run in the turn of an {@link OrderedCall} that wakes it. */
  volatile boolean mayJoinTurns;

  private final Deque<Long> arrivals = new ArrayDeque<>();
  private long countedAt;
  private long withoutThread;

  /** It asks for a thread, having been idle or run uncounted. */
  synchronized void woke(long now) {
    arrivals.clear();
    countedAt = now;
    withoutThread = 0;
  }

  /** The first of so many tasks starts. */
  synchronized void started(int length, long now) {
    withoutThread += now - countedAt;
    count(length, now);
    arrivals.poll();
  }

  /** A task has ended, and so many are left. Returns how long the first of them has waited. */
  synchronized Wait ended(int length, long now) {
    count(length, now);
    long waited = now - Objects.requireNonNullElse(arrivals.peek(), now);
    return new Wait(waited, Math.max(0, waited - withoutThread));
  }

  private void count(int length, long now) {
    Long halfWay = now - (now - countedAt) / 2;
    while (arrivals.size() < length) {
      arrivals.add(halfWay);
    }
    countedAt = now;
  }
}
