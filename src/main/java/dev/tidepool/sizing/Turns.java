package dev.tidepool.sizing;

/**
 * Divides the wall clock into numbered turns, so that all types and nodes try more at the same
 * moment. One that tried alone would always gain at the others' cost, however full the downstream.
 */
final class Turns {
  /** 67 ms, which is well above the error of synchronized clocks. */
  private static final long SHORTEST = 1L << 26;

  private static final double RUNS_PER_TURN = 3.2;

  /** A power of two, so that a pool can collect those of all its types in one number. */
  long wantedLength = SHORTEST;

  long endsAt;
  private long number;

  /**
   * A cautious and a hopeful turn and, if tasks are so quick that those tell much, some of rest.
   */
  private long cycle = 2;

  /** Whether this turn has that place in the first of every so many cycles. */
  boolean isEvery(int cycles, int place) {
    return number % (cycles * cycle) == place;
  }

  /** Returns whether a new turn has begun. */
  boolean advance(Observation seen, double run) {
    long needed = (long) (RUNS_PER_TURN * run);
    if (seen.now() < endsAt && needed > wantedLength / 4) {
      return false;
    }
    // Rounded up or down by a draw that all nodes make alike. With a fixed threshold, nodes whose
    // run times lie near it would choose different lengths, and never see each other.
    long below = Math.max(SHORTEST, Long.highestOneBit(needed));
    double draw = (((seen.wallClock() / (8 * below)) * 0x9E3779B97F4A7C15L) >>> 11) * 0x1p-53;
    wantedLength = needed > below * (1 + draw) ? 2 * below : below;
    // The longest that any type of the pool wants, unless that is far too slow for this one.
    long length = Long.highestOneBit(wantedLength | (seen.turnLengths() & (16 * wantedLength - 1)));
    cycle =
        length > SHORTEST
            ? 2
            : Math.max(2, Math.min(8, Long.highestOneBit(SHORTEST / Math.max(1, needed))));
    long before = number;
    number = seen.wallClock() / length;
    endsAt = seen.now() + length - seen.wallClock() % length;
    return number != before;
  }
}
