package dev.tidepool.sizing.knee;

import dev.tidepool.sizing.Observation;

/**
 * A clock that runs while a downstream's tasks wait for a processor. That wait makes them slower in
 * a crowd, and would pass for a knee of the downstream, well below what the processors can do.
 */
final class CpuWait {
  /** Looks stop when the crowd has gone, so what one saw is not believed for longer than this. */
  private static final long LONGEST_BETWEEN_LOOKS = 25_000_000;

  private double untilLook;
  private double shareWaiting;
  private long lookedAt;

  /** The nanoseconds that a task which had always been running would have waited by now. */
  double at(long now) {
    return untilLook + shareWaiting * Math.min(LONGEST_BETWEEN_LOOKS, now - lookedAt);
  }

  void look(Observation seen, boolean areProcessorsFull) {
    untilLook = at(seen.now());
    lookedAt = seen.now();
    int waiting = areProcessorsFull ? seen.computingSince().length - seen.processors() : 0;
    shareWaiting = waiting > 0 ? (double) waiting / seen.running() : 0;
  }
}
