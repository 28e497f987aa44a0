package dev.tidepool.sizing.knee;

import dev.tidepool.sizing.Observation;

/**
 * Divides the wall clock into cautious and hopeful turns, so that all types and nodes try more at
 * the same moment. One that tried alone would always gain at the others' cost, however full the
 * downstream.
 */
final class Turns {
  /** 67 ms, which is well above the error of synchronized clocks. */
  private static final long SHORTEST = 1L << 26;

  /** The first run of a turn still has the last turn's crowd, and the others tell. Fitted. */
  private static final double RUNS_PER_TURN = 3.2;

  /** A power of two, so that a pool can collect those of all its types in one number. */
  long wantedLength = SHORTEST;

  long endsAt;
  private long number;

  boolean isCautious() {
    return number % 2 == 0;
  }

  /** Every second cautious turn may be a dip. */
  boolean mayDip() {
    return number % 4 == 0;
  }

  /** Returns whether a new turn has begun. One ends early if calls have become far quicker. */
  boolean advance(Observation seen, double run) {
    long needed = (long) (RUNS_PER_TURN * run);
    if (seen.now() < endsAt && needed > wantedLength / 4) {
      return false;
    }
    // Rounded up or down by a draw that all nodes make alike. With a fixed threshold, nodes whose
    // run times lie near it would choose different lengths, and never see each other.
    long below = Math.max(SHORTEST, Long.highestOneBit(needed));
    wantedLength =
        needed > below * (1 + drawFor(seen.wallClock() / (8 * below))) ? 2 * below : below;
    // The longest that any type of the pool wants, up to eight times this one's.
    long length = Long.highestOneBit(wantedLength | (seen.turnLengths() & (16 * wantedLength - 1)));
    long before = number;
    number = seen.wallClock() / length;
    endsAt = seen.now() + length - seen.wallClock() % length;
    return number != before;
  }

  /** From 0 to 1, by Fibonacci hashing. */
  private static double drawFor(long period) {
    return ((period * 0x9E3779B97F4A7C15L) >>> 11) * 0x1p-53;
  }
}
