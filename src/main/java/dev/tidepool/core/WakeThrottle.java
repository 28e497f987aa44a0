package dev.tidepool.core;

import java.util.List;

/**
 * How many workers are worth having awake while tasks take less time than waking one does. More
 * would only queue for the scheduler's lock, and each would cost a submitter a system call.
 *
 * <p>Holding workers back assumes that the running tasks stay quick. So while it does, the pool
 * ticks every millisecond, and each task that turns out slow brings in two more workers.
 */
final class WakeThrottle {
  static final long RECHECK = 1_000_000;

  /** About what waking a thread costs. */
  private static final long QUICK = 10_000;

  /** The run time for which one more worker can be kept fed through one lock. */
  private static final long PER_WORKER = 1_000;

  private static final long SLOW = 200_000;

  private final int cores;

  /** A fading mean of sampled run times, each capped so that one preempted task counts little. */
  private long mean = 2 * QUICK;

  private int slowTasks;
  private boolean holdingBack;

  WakeThrottle(int cores) {
    this.cores = cores;
  }

  void sample(long bodyNanos) {
    mean += (Math.min(bodyNanos, 4 * QUICK) - mean) / 8;
  }

  /** Of the workers that waiting jobs could use, how many to wake. */
  int toWake(int wanted, int busy) {
    int worthwhile = Math.max(0, mostAwake() - busy);
    holdingBack |= wanted > worthwhile;
    return Math.min(wanted, worthwhile);
  }

  int mostAwake() {
    return mean >= QUICK
        ? Integer.MAX_VALUE
        : (int) Math.min(cores, 1 + mean / PER_WORKER) + 2 * slowTasks;
  }

  /** Whether it has kept a worker asleep since the last tick. */
  boolean isHoldingBack() {
    return holdingBack;
  }

  void tick(List<Worker> busy, long now) {
    holdingBack = false;
    slowTasks = 0;
    for (Worker worker : busy) {
      slowTasks += now - worker.since > SLOW ? 1 : 0;
    }
  }
}
