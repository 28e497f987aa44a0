package dev.tidepool.sizing;

import java.util.Arrays;

/**
 * Lets no more of a type's tasks compute at once than it has processors, so that event loops and
 * other types get their turn. It counts tasks and not load, which answers within milliseconds,
 * holds under a container's quota and is not fooled by other processes.
 */
final class CpuCeiling {
  static final int NONE = Integer.MAX_VALUE / 2;

  /** One look may catch many tasks waking together; this many in a row do not. */
  private static final int LOOKS = 4;

  /** A ceiling answers to a change of the work within this time. */
  private static final long LONGEST_AVERAGE = 250_000_000;

  /** A task that computes for longer than this would be felt as a delay by those behind it. */
  private static final long LONG_COMPUTATION = 100_000_000;

  private int fitting = NONE;

  /** Long computations that do not count, so that they cannot shut out the tasks behind them. */
  private int excused;

  private long cappedAt;
  private long nothingWaitedAt;
  private long averagingSince;
  private int looks;
  private double blocked;
  private double used;

  int ceiling() {
    return fitting + excused;
  }

  /** Whether the next look should come soon. */
  boolean isSuspicious() {
    return fitting == NONE && looks > 0;
  }

  /** A ceiling that would reach {@code otherLimit} is dropped. */
  void look(Observation seen, int otherLimit, double typicalRun) {
    long now = seen.now();
    nothingWaitedAt = seen.waiting() == 0 ? now : nothingWaitedAt;
    excused = fitting == NONE ? 0 : countExcused(seen);
    int processors = Math.max(1, seen.processors() - excused);
    int computing = seen.computingSince().length - excused;
    boolean holds = seen.waiting() > 0 && seen.running() >= ceiling();
    if (computing <= processors && !holds && (fitting == NONE || looks == 0)) {
      restart(now);
      return;
    }
    cappedAt = fitting == NONE ? now : cappedAt;
    looks++;
    blocked += seen.running() - seen.computingSince().length;
    used += Math.min(1, (double) computing / processors);
    // Tasks that compute and then block come in waves, so a ceiling that lasts averages over runs.
    double span =
        Math.min(Math.min(LONGEST_AVERAGE, 8 * typicalRun), (double) (averagingSince - cappedAt));
    if (looks >= LOOKS && now - averagingSince >= span) {
      // A task for each processor, and as many as would be blocked if those were all in use. An
      // idle processor costs more than a waiting task, so that gets a tenth more and is mostly
      // rounded up.
      fitting = processors + (int) (0.7 + 1.1 * blocked / Math.max(used, looks / 32.0));
      fitting = fitting >= otherLimit ? NONE : fitting;
      restart(now);
    }
  }

  /**
   * Only those from before the ceiling or the present queue. The ones that a backlog brings in
   * count, or it would bring in more and more.
   */
  private int countExcused(Observation seen) {
    long before = Math.min(seen.now() - LONG_COMPUTATION, Math.max(cappedAt, nothingWaitedAt));
    long count = Arrays.stream(seen.computingSince()).filter(since -> since <= before).count();
    return (int) Math.min(2L * seen.processors(), count);
  }

  private void restart(long now) {
    averagingSince = now;
    looks = 0;
    blocked = 0;
    used = 0;
  }
}
