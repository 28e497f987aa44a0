package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.sizing.LineSamples;

/** A type whose tasks ran while a {@link Line} stood. */
final class LineUser extends LineSamples.Series {
  private static final long FIRST_BAR = SECONDS.toNanos(2);
  private static final long LONGEST_WAIT = MINUTES.toNanos(10);

  /** Spaces the repeats of something that may do harm, each four times as far from the last. */
  static final class Repeats {
    private long between;
    private long nextAt;

    /** Whether to make one of this length now. */
    boolean isDue(long length, long now) {
      if (now < nextAt) {
        return false;
      }
      between = Math.min(LONGEST_WAIT, 4 * Math.max(between, 2 * length));
      nextAt = now + between;
      return true;
    }
  }

  final Lane lane;
  long ranAt;

  /** When one of its tasks last stood in the line; -1 if none has. */
  long waitedAt = -1;

  /** How long its tasks take, or have taken so far. */
  double run;

  /** Until when it may not become a member. */
  long barredUntil;

  private long nextBar = FIRST_BAR;

  // The two tests of LineGroup.
  final Repeats favours = new Repeats();
  final Repeats releases = new Repeats();

  LineUser(Lane lane) {
    this.lane = lane;
  }

  boolean hasWaited() {
    return waitedAt >= 0;
  }

  void barUntil(long time) {
    barredUntil = Math.max(barredUntil, time);
  }

  /** It was held by mistake, so it is left alone for four times as long as after the last one. */
  void barAfterMistake(long now) {
    barUntil(now + nextBar);
    nextBar = Math.min(LONGEST_WAIT, 4 * nextBar);
  }
}
