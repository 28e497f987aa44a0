package dev.tidepool.core;

import java.util.List;

/**
 * How many workers are worth having awake while tasks take less time than waking one does. More
 * would only queue for the pool's lock, and each would cost a submitter a system call.
 *
 * <p>Holding workers back is a bet that the running tasks stay quick. While it is on, the pool
 * ticks every millisecond, and each task that has lost the bet brings in two more workers. Owned by
 * the pool's lock.
 */
final class Pace {
  static final long RECHECK = 1_000_000;

  /** About what waking a thread costs. */
  private static final long QUICK = 10_000;

  /** The run time for which one more worker can be kept fed through one lock. */
  private static final long PER_WORKER = 1_000;

  private static final long OVERDUE = 200_000;

  /**
   * A fading mean of sampled run times, each capped so that one preempted task does not end the
   * bet.
   */
  private long mean = 2 * QUICK;

  private final int cores;
  private int overdue;
  private boolean betting;

  Pace(int cores) {
    this.cores = cores;
  }

  void sample(long bodyNanos) {
    mean += (Math.min(bodyNanos, 4 * QUICK) - mean) / 8;
  }

  /** Of the workers that waiting jobs could use, how many to wake. */
  int toWake(int wanted, int busy) {
    int worthwhile = Math.max(0, awake() - busy);
    betting |= wanted > worthwhile;
    return Math.min(wanted, worthwhile);
  }

  int awake() {
    return mean >= QUICK
        ? Integer.MAX_VALUE
        : (int) Math.min(cores, 1 + mean / PER_WORKER) + 2 * overdue;
  }

  boolean isBetting() {
    return betting;
  }

  void tick(List<Worker> busy, long now) {
    betting = false;
    overdue = 0;
    for (Worker worker : busy) {
      overdue += now - worker.since > OVERDUE ? 1 : 0;
    }
  }
}
