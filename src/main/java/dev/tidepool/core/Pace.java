package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

/** Spaces starts evenly. Rates are starts a second, and infinite for any. */
final class Pace {
  /** Starts may run this far ahead of their even spacing, since timers fire late. */
  private static final long SLACK = MILLISECONDS.toNanos(10);

  long nextStartAt;

  /** How many jobs may start now. */
  int allowance(double rate, long now) {
    if (nextStartAt > now) {
      return 0;
    }
    return rate == Double.POSITIVE_INFINITY
        ? Shares.ANY
        : (int) Math.min(Shares.ANY, 1 + Math.min(SLACK, now - nextStartAt) * rate / 1e9);
  }

  void started(double rate, long now) {
    if (rate < Double.POSITIVE_INFINITY) {
      nextStartAt = Math.max(nextStartAt, Math.max(0, now - SLACK)) + (long) Math.ceil(1e9 / rate);
    }
  }
}
