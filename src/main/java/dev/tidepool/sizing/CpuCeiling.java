package dev.tidepool.sizing;

/**
 * CPU: no more tasks compute at once than there are processors, so that event loops get their turn.
 * It counts tasks rather than load, which needs no time to average, holds under a container's quota
 * and is not fooled by other processes.
 */
final class CpuCeiling {
  private static final int NONE = Integer.MAX_VALUE / 2;

  /** One look may catch many tasks waking together; this many in a row do not. */
  private static final int LOOKS = 4;

  private static final double SATURATED = 0.9;

  private final int cores;
  private int ceiling = NONE;
  private String reason = "";
  private int crowdedLooks;
  private int mostBlocked;
  private int heldLooks;
  private double used;

  CpuCeiling(int cores) {
    this.cores = cores;
  }

  int ceiling() {
    return ceiling;
  }

  String reason() {
    return reason;
  }

  /** Whether the next look should come soon. */
  boolean isSuspicious() {
    return crowdedLooks > 0;
  }

  void tick(Load load, int computing, int learnt) {
    if (computing <= cores) {
      crowdedLooks = 0;
      mostBlocked = 0;
    } else {
      mostBlocked = Math.max(mostBlocked, load.running() - computing);
      if (++crowdedLooks == LOOKS) {
        ceiling = Math.min(ceiling, mostBlocked + cores);
        reason = "all " + cores + " processors are busy";
        crowdedLooks = 0;
        mostBlocked = 0;
      }
    }
    if (load.heldBy(ceiling)) {
      used += Math.min(1, (double) computing / cores) / LOOKS;
      if (++heldLooks == LOOKS) {
        lift(learnt);
      }
    }
  }

  private void lift(int learnt) {
    if (used < SATURATED) {
      int lifted = (int) Math.ceil(ceiling / Math.max(used, 1.0 / 8));
      ceiling = lifted >= learnt ? NONE : lifted;
      reason = "tasks wait, and processors are spare";
    }
    used = 0;
    heldLooks = 0;
  }
}
