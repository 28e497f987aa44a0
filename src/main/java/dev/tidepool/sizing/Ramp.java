package dev.tidepool.sizing;

/**
 * Lets a batch onto a downstream by a quarter more at a time, while requests use it too. A limit
 * that was learnt from quick requests has never been tried. If the downstream is smaller, a line or
 * the requests' run times then show that after a few calls, and not after fifty slow ones are under
 * way. Nor does the sizer's boldest experiment go more than one step past its conclusion.
 */
public final class Ramp {
  // A step lasts for two of the requests' calls, within these bounds.
  private static final double SHORTEST_STEP = 5e6;
  private static final double LONGEST_STEP = 100e6;

  /** A line stops the rise for this long, which is enough to find out what it is. */
  private static final long PAUSE = 500_000_000;

  private static final int LEAST_RISE = 2;

  private int places = LEAST_RISE;
  private long nextStepAt;
  private long lineSince = -1;
  private long lineSeenAt;

  /** How many tasks may run until the next look. */
  public int places() {
    return places;
  }

  public long nextLookAt() {
    return nextStepAt;
  }

  /** The steady limit is the one without experiments, and without room for what may come. */
  public void look(int running, int steadyLimit, boolean hasLine, double requestRun, long now) {
    if (now < nextStepAt) {
      return;
    }
    nextStepAt = now + (long) Math.max(SHORTEST_STEP, Math.min(LONGEST_STEP, 2 * requestRun));
    if (hasLine) {
      lineSince = lineSince < 0 || now - lineSeenAt > PAUSE ? now : lineSince;
      lineSeenAt = now;
    }
    boolean pauses = hasLine && now - lineSince < PAUSE;
    places = pauses ? Math.min(places, running) : rise(Math.min(running, steadyLimit));
  }

  private static int rise(int level) {
    return level + Math.max(LEAST_RISE, level / 4);
  }
}
