package dev.tidepool.sizing;

/**
 * What a {@link Learner} is doing: a {@link Ramp} looks for a knee, and a {@link Prober} follows
 * it.
 */
interface Phase {
  /** How many tasks may run just now. */
  int limit();

  /** The limit without the swing of trials. */
  int steadyLimit();

  Decision.Cause cause();

  /** The level is the concurrency that includes this task. */
  void started(int level, long now);

  void finished(int level, long startedAt, long now, Outcome outcome);

  /** Moves the limit, and returns the phase to go on with. */
  Phase look(Load load);
}
