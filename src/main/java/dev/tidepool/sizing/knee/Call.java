package dev.tidepool.sizing.knee;

import org.jspecify.annotations.Nullable;

/** What the {@link Sampler} notes as a task starts. One is reused for task after task. */
public final class Call {
  long startedAt;

  /** How many tasks were running, itself included and hung ones not. */
  int level;

  /** The downstream's total running time so far, which later tells how many ran beside this one. */
  double busyTime;

  /** What the {@link CpuWait} read. */
  double cpuWait;

  @Nullable Cohort cohort;
  @Nullable CallLength length;

  /** The offset of that length when it started. */
  double offset;
}
