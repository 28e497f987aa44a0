package dev.tidepool.core;

import dev.tidepool.sizing.RunTimes;

/**
 * Tells the jobs that cannot make their deadlines, so that under overload a downstream works only
 * on those that can. A job with half of its time left is always tried: the run times that say
 * otherwise may be out of date, and only trying renews them.
 */
final class Deadlines {
  private Deadlines() {}

  /**
   * Whether to refuse a new job that is ready, because its expected wait and run would pass its
   * deadline. The wait is a guess, so this leaves a wider margin than {@link #isTooLate}.
   */
  static boolean wouldWaitTooLong(JobSpec spec, long now) {
    Lane lane = spec.lane();
    if (spec.deadlineMs() == 0
        || spec.isStored()
        || lane.onlyObserves()
        || lane.allowance(now) > lane.ready()) {
      return false;
    }
    int places = lane.overShare ? Math.max(1, lane.active) : lane.limiter.limitAtBest();
    double betweenStarts = Math.max(lane.limiter.meanRun() / places, 1e9 / lane.pace());
    double wait = Math.max(0, lane.opensAt() - now) + lane.ahead(spec.priority()) * betweenStarts;
    double deadline = spec.deadlineMs() * 1e6;
    // Once a queue stands and some must be refused anyway, a long one only makes the rest wait.
    boolean overloaded = lane.shedAt > lane.emptyAt && now - lane.emptyAt > deadline;
    return wait > Math.min(deadline - timeNeeded(spec, 3), overloaded ? deadline / 10 : deadline);
  }

  /**
   * Whether to drop a job that is about to start. If no other job waits for its place, even a poor
   * chance of finishing in time is worth taking.
   */
  static boolean isTooLate(Job job, long now) {
    long left = job.deadlineAt() - now;
    return left < job.spec.deadlineMs() * 1_000_000 / 2
        && !job.spec.lane().onlyObserves()
        && left < timeNeeded(job.spec, job.spec.lane().ready() > 1 ? 1 : -1);
  }

  /** Whether a waiting job must start soon, or be lost. */
  static boolean isUrgent(Job job, long now) {
    return job.deadlineAt() - now < job.spec.deadlineMs() * 1_000_000 * 3 / 4;
  }

  private static double timeNeeded(JobSpec spec, int deviations) {
    RunTimes runs = spec.lane().timedRuns;
    return Math.min(spec.deadlineMs() * 1e6 / 2, runs.mean() + deviations * runs.deviation());
  }
}
