package dev.tidepool.core;

import org.jspecify.annotations.Nullable;

/** Gives the free workers to the ready jobs. The {@link Dispatcher} tells it of every change. */
interface StartOrder {
  /** How many jobs could start now, and have a free worker. */
  int runnable(long now);

  /** The job that should start next, if any could. */
  @Nullable Job next(long now);

  /** Whether a {@linkplain Job#successor successor} starts at once on its forerunner's worker. */
  boolean passesWorkerTo(Job successor);

  default void accepted(Job job, boolean isSuccessor) {}

  /** What the lane could start has changed. */
  default void update(Lane lane) {}

  /** So many more jobs with a priority are ready. */
  default void countRanked(int change) {}

  void started(Job job, Worker worker, long now);
}
