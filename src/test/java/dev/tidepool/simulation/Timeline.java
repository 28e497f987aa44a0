package dev.tidepool.simulation;

import java.util.PriorityQueue;

/** Simulated time, in milliseconds, and what is to happen in it. */
final class Timeline {
  private record Event(double at, long order, Runnable action) {}

  private final PriorityQueue<Event> events =
      new PriorityQueue<>(
          (a, b) -> a.at != b.at ? Double.compare(a.at, b.at) : Long.compare(a.order, b.order));
  private long count;
  double now;

  void after(double ms, Runnable action) {
    events.add(new Event(now + ms, count++, action));
  }

  void runUntil(double end) {
    while (!events.isEmpty() && events.element().at <= end) {
      Event event = events.remove();
      now = event.at;
      event.action.run();
    }
    now = end;
  }
}
