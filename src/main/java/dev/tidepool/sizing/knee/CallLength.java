package dev.tidepool.sizing.knee;

import dev.tidepool.sizing.RunTimes;
import org.jspecify.annotations.Nullable;

/**
 * How long one type's calls take, beside those of the other types on its downstream. With that
 * taken out, a query of 4 ms and a scan of 150 ms tell of the same slowdown, and both count toward
 * one estimate of the knee.
 */
public final class CallLength {
  /** The offset is a mean over this many calls, so that it follows the type and not the load. */
  private static final int MEMORY = 512;

  /** Before so many calls, a part would take the slowdown of a rising limit for its own length. */
  private static final int FEWEST_TO_PART = 64;

  /** The logarithm of its run time, less that of the type that the others are compared with. */
  double offset;

  final RunTimes runs = new RunTimes();
  private int calls;

  /**
   * For some of these calls, which are measured apart from now on. Null while too little is known.
   */
  public @Nullable CallLength part() {
    if (calls < FEWEST_TO_PART) {
      return null;
    }
    CallLength part = new CallLength();
    part.offset = offset;
    part.calls = FEWEST_TO_PART;
    part.runs.add((long) runs.mean());
    return part;
  }

  /** The mean run time of its calls, or the given one while none has ended. */
  public double meanOr(double unknown) {
    return isKnown() ? runs.mean() : unknown;
  }

  boolean isKnown() {
    return calls > 0;
  }

  boolean isFarCommonerThan(CallLength other) {
    return calls > 2 * other.calls;
  }

  void add(double run, double offsetSeen) {
    runs.add((long) run);
    calls = Math.min(MEMORY, calls + 1);
    offset += (offsetSeen - offset) / calls;
  }
}
