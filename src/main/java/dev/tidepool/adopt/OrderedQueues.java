package dev.tidepool.adopt;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;

/**
 * Estimates how long tasks wait in Vert.x's ordered queues. Those show a task to the worker pool
 * only when its turn has come, but their length can be read at each turn. A task that has joined
 * since the turn before is taken to have come half way between the two. Safe on any thread.
 */
final class OrderedQueues {
  private static final class Arrivals {
    final Deque<Long> times = new ArrayDeque<>();
    long lastTurn;
  }

  private final Map<Object, Arrivals> queues = new WeakHashMap<>();

  /** An idle queue has been given a task, whose turn comes at once. */
  synchronized void woke(Object queue, long now) {
    Arrivals arrivals = new Arrivals();
    arrivals.lastTurn = now;
    queues.put(queue, arrivals);
  }

  /** Returns the nanoseconds that the first of the queue's tasks has waited for this turn. */
  synchronized long turn(Object queue, int length, long now) {
    Arrivals arrivals = queues.get(queue);
    if (arrivals == null) {
      return 0;
    }
    while (arrivals.times.size() < length) {
      arrivals.times.add(now - (now - arrivals.lastTurn) / 2);
    }
    arrivals.lastTurn = now;
    return now - Objects.requireNonNullElse(arrivals.times.poll(), now);
  }
}
