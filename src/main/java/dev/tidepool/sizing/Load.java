package dev.tidepool.sizing;

/**
 * What the learner sees of a type at one look: its tasks apart from the overdue ones.
 *
 * @param medianAge of the running tasks
 * @param min the lowest limit that is allowed
 * @param max the highest that is allowed, or that the pool has workers for just now
 */
record Load(
    long now,
    long wallClock,
    long slotLengths,
    int running,
    int waiting,
    long medianAge,
    int min,
    int max) {
  int demand() {
    return running + waiting;
  }

  /** That many times fewer, but not so few that measuring them takes long. */
  int cut(int level, double times) {
    return Math.max(Math.max(min, Math.min(4, level / 2)), (int) (level / times));
  }

  /** Whether tasks wait because so many run. */
  boolean isHeldBy(int limit) {
    return waiting > 0 && running >= Math.min(limit, max);
  }
}
