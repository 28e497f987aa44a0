package dev.tidepool.sizing;

/**
 * CPU: no more tasks compute at once than there are processors, so that event loops get their turn.
 * It counts tasks rather than load, which answers within milliseconds, holds under a container's
 * quota and is not fooled by other processes.
 */
final class CpuCeiling {
  private static final int NONE = Integer.MAX_VALUE / 2;

  /** One look may catch many tasks waking together; this many in a row do not. */
  private static final int LOOKS = 4;

  private static final long LONGEST_AVERAGE = 250_000_000;

  private final int cores;
  private int ceiling = NONE;
  private String reason = "";
  private long cappedAt;
  private long averagingSince;
  private int looks;
  private double blocked;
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
    return ceiling == NONE && looks > 0;
  }

  void tick(Load load, int computing, int learnt, long typicalRun) {
    if (computing <= cores && !load.heldBy(ceiling) && (ceiling == NONE || looks == 0)) {
      restart(load);
      return;
    }
    cappedAt = ceiling == NONE ? load.now : cappedAt;
    looks++;
    blocked += Math.max(0, load.running() - computing);
    used += Math.min(1, (double) computing / cores);
    // Tasks that compute and then block come in waves, so a ceiling that lasts averages over runs.
    long span = Math.min(Math.min(LONGEST_AVERAGE, 8 * typicalRun), averagingSince - cappedAt);
    if (looks >= LOOKS && load.now - averagingSince >= span) {
      // A task for each processor, and as many as would be blocked if those were all in use.
      int fitting = cores + (int) (0.7 + 1.1 * blocked / Math.max(used, looks / 32.0));
      reason =
          fitting < ceiling
              ? "all " + cores + " processors are busy"
              : "tasks wait, and processors are spare";
      ceiling = fitting >= learnt ? NONE : fitting;
      restart(load);
    }
  }

  private void restart(Load load) {
    averagingSince = load.now;
    looks = 0;
    blocked = 0;
    used = 0;
  }
}
