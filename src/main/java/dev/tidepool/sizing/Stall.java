package dev.tidepool.sizing;

/**
 * Lets more tasks in when none finishes. Those that run may hang while the downstream is well, or
 * wait for tasks that are still queued. So one more is let in, or one for each task that is known
 * to wait for another.
 */
final class Stall {
  // How long nothing may finish: if some tasks wait for this pool's tasks, and otherwise. The first
  // covers a quick child's run. With the second, a stall of a minute adds no more than 60 calls.
  private static final double PATIENCE_WITH_PARENTS = 50e6;
  private static final double PATIENCE = 1e9;

  /** When a task last finished, or the first of the present ones started. */
  long movedAt;

  private long stalledAt = -1;

  // The tasks that ran at the last stall and still do, and the places that were added behind them.
  private int stalledTasks;
  private int addedPlaces;

  boolean lasts() {
    return stalledAt > movedAt;
  }

  /** The limit must be at least this. */
  int places() {
    return stalledTasks + addedPlaces;
  }

  void finished(Attempt attempt, long now) {
    movedAt = now;
    if (attempt.startedAt < stalledAt) {
      stalledTasks--;
    } else if (addedPlaces > 1) {
      // Each is used once, but for the last, which keeps the type going beside tasks that hang.
      addedPlaces--;
    }
  }

  /** For a type whose limit makes tasks wait. The first wave is what it may run on no evidence. */
  void look(Observation seen, int firstWave, double meanRun) {
    // Tasks that meet at a barrier look like a knee, and must not wait for a limit below the first.
    boolean mayMeet = seen.allParked() && seen.running() < firstWave;
    double patience =
        seen.parents() > 0 ? PATIENCE_WITH_PARENTS : PATIENCE + (mayMeet ? 0.5 : 2) * meanRun;
    if (seen.now() - Math.max(movedAt, stalledAt) >= patience) {
      stalledAt = seen.now();
      stalledTasks = seen.running();
      addedPlaces = Math.max(mayMeet ? firstWave - seen.running() : 1, seen.parents());
    }
  }
}
