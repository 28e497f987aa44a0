package dev.tidepool.sizing;

import org.jspecify.annotations.Nullable;

/** What a {@link Limiter} notes as a task starts. A worker reuses one for all of its tasks. */
public final class Attempt {
  long startedAt;

  /** How many tasks were running, itself included. */
  int level;

  /** The downstream's total running time so far, which later tells how many ran beside this one. */
  double busyTime;

  /** What the {@link CpuWait} read. */
  double cpuWait;

  @Nullable Cohort cohort;

  /** Of its type; null if it is not measured here, as only pushback applies to it. */
  @Nullable CallLength length;

  /** The offset of that length when it started. */
  double offset;

  // Those that saw it start. A limiter that forgets gets others.
  @Nullable Pushback pushback;
  @Nullable Learner learner;

  // Where the walls count it, or -1.
  int levelBucket;
  int rateBucket;
}
