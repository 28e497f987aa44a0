package dev.tidepool.sizing.knee;

import dev.tidepool.sizing.Observation;

/** Observations of tasks that neither compute nor stand in line. */
final class Looks {
  static final long MS = 1_000_000;

  private Looks() {}

  static Observation at(long now, long wallClock, long turnLengths) {
    return new Observation(
        now, wallClock, 0, new long[0], false, 0, 0, 0, false, false, 2, turnLengths, 1);
  }

  static Observation of(long now, int running, int waiting, boolean urgent) {
    return new Observation(
        now, now, running, new long[0], false, 0, 0, waiting, urgent, false, 2, 0, 1);
  }
}
