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
  static boolean wouldWaitTooLong(Job job, boolean lacksWorkers, long now) {
    JobSpec spec = job.spec;
    Lane lane = spec.lane();
    Downstream downstream = lane.downstream;
    if (spec.deadlineMs() == 0
        || spec.isStored()
        || downstream.onlyObserves()
        || lane.places(now) > lane.ready) {
      return false;
    }
    // The types and tenants that wait take turns, and a higher priority goes before them all.
    boolean goesFirst = spec.priority() > 0;
    int types = goesFirst ? 1 : downstream.lanes.contenders() + (lane.runnable > 0 ? 0 : 1);
    int tenants = goesFirst ? 1 : lane.tenants.contenders();
    Tenant tenant = lane.tenants.find(job.tenant);
    long own = tenant == null ? 0 : tenant.ahead(spec.priority());
    tenants += goesFirst || (tenant != null && tenant.ready > 0) ? 0 : 1;
    long ahead = Math.min(lane.ready, (own + 1) * tenants - 1);

    double share =
        Math.max((double) downstream.limiter.limitAtBest() / types, types > 1 ? lane.active : 0);
    double places = lacksWorkers ? Math.max(1, lane.active) : Math.min(lane.cap, share);
    double run =
        downstream.lanes.members.size() == 1
            ? downstream.limiter.meanRun()
            : lane.isMeasured() ? lane.run : 0;
    double pace =
        Math.min(lane.ratePerSecond(), lane.home.limiter.perSecond() / (lane.isAway() ? 1 : types));
    double opensAt = (double) Math.max(lane.opensAt(), downstream.opensAt());
    double wait = Math.max(0, opensAt - now) + ahead * Math.max(run / places, 1e9 / pace);

    // Once a queue stands and some must be refused anyway, a long one only makes the rest wait.
    // That is the queue of the tenant who floods or, if too many wait to tell, the type's.
    double deadline = spec.deadlineMs() * 1e6;
    boolean overloaded =
        tenants > places
            ? stands(lane.emptyAt, lane.shedAt, deadline, now)
            : tenant != null && stands(tenant.emptyAt, tenant.shedAt, deadline, now);
    return wait > Math.min(deadline - timeNeeded(spec, 3), overloaded ? deadline / 10 : deadline);
  }

  private static boolean stands(long emptyAt, long shedAt, double deadline, long now) {
    return shedAt > emptyAt && now - emptyAt > deadline;
  }

  /**
   * Whether to drop a job that is about to start. If no other job waits for its place, even a poor
   * chance of finishing in time is worth taking.
   */
  static boolean isTooLate(Job job, long now) {
    long left = job.deadlineAt() - now;
    return isHalfSpentAt(job, now)
        && !job.spec.lane().downstream.onlyObserves()
        && left < timeNeeded(job.spec, job.spec.lane().downstream.ready > 1 ? 1 : -1);
  }

  /** Whether the job has less than half of its time left by then. */
  static boolean isHalfSpentAt(Job job, long time) {
    return job.deadlineAt() - time < job.spec.deadlineMs() * 1_000_000 / 2;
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
