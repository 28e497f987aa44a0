package dev.tidepool.sizing;

import org.jspecify.annotations.Nullable;

/** What a {@link Limiter} notes as a task starts. A worker reuses one for all of its tasks. */
public final class Attempt {
  long startedAt;

  /** How many tasks of its type were running, itself included. */
  int level;

  /** The type's total running time so far, which later tells how many ran beside this one. */
  double busyTime;

  @Nullable Cohort cohort;

  /** The one that saw it start. A limiter that forgets gets another. */
  @Nullable Pushback pushback;

  // Where the walls count it, or -1.
  int levelBucket;
  int rateBucket;
}
