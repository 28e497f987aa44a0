package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.Retry;
import dev.tidepool.sizing.Outcome;
import dev.tidepool.sizing.knee.CallLength;
import org.jspecify.annotations.Nullable;

/**
 * What an attempt tells of its downstream. The downstream whose place it takes measures it, and its
 * type's home hears whether it was throttled or met an outage. Mostly those are one and the same.
 */
final class Feedback {
  private Feedback() {}

  static void started(Lane lane, CallLength length, Worker worker, long now) {
    lane.takeTurn(now);
    lane.downstream.takeTurn(now);
    lane.downstream.limiter.started(worker.attempt, now, length);
    survey(lane, worker, now);
    if (lane.isAway()) {
      lane.home.takeTurn(now);
      lane.home.limiter.pass(worker.attemptAtHome, now);
    }
  }

  /** For an attempt that was under way when its lane moved. */
  static void moved(Lane lane, Worker worker, long now) {
    lane.downstream.limiter.adopt(worker.attempt, now);
    survey(lane, worker, now);
    if (lane.isAway()) {
      lane.home.limiter.pass(worker.attemptAtHome, now);
    }
  }

  private static void survey(Lane lane, Worker worker, long now) {
    if (lane.downstream.survey != null) {
      lane.downstream.survey.started(worker.attempt, now);
    }
  }

  /** The pause is what a throttled task was told to wait. */
  static void finished(Lane lane, Worker worker, Outcome outcome, long pause, long now) {
    if (lane.isAway()) {
      lane.home.limiter.finished(worker.attemptAtHome, now, outcome, pause);
    }
    if (lane.downstream.survey != null) {
      lane.downstream.survey.finished(worker.attempt, now, outcome);
    }
    // A connection pool throttles nobody, so that refusal came from something else.
    boolean isOfHome = lane.isAway() && outcome == Outcome.THROTTLED;
    lane.downstream.limiter.finished(
        worker.attempt, now, isOfHome ? Outcome.IRRELEVANT : outcome, pause);
  }

  /**
   * Whether a job is throttled again for some reason of its own, such as its size: others have got
   * through since it first ran, or no other has been throttled. It then holds up only itself.
   */
  static boolean isSingledOut(Job job) {
    Downstream home = job.spec.lane().home;
    return job.extras().throttles > 0
        && (home.lastThrottled == job.number || home.succeededFrom > job.acceptedAt + job.waited);
  }

  static Outcome outcomeOf(Job job, @Nullable Retry wish, boolean succeeded, boolean isSingledOut) {
    if (job.aborted) {
      return job.extras().reason == PoolException.Reason.CANCELLED
          ? Outcome.FAILED
          : Outcome.ABANDONED;
    } else if (wish != null && wish.isThrottled()) {
      return isSingledOut ? Outcome.IRRELEVANT : Outcome.THROTTLED;
    }
    return succeeded ? Outcome.SUCCEEDED : Outcome.FAILED;
  }

  /** Notes how an attempt has ended, and what the task asked for. */
  static void ended(Job job, Worker worker, @Nullable Retry wish, Outcome outcome, long now) {
    Lane lane = job.spec.lane();
    long pause = 0;
    if (outcome == Outcome.SUCCEEDED) {
      lane.home.outage.succeeded();
      lane.home.succeededFrom = Math.max(lane.home.succeededFrom, now - worker.ran);
      lane.isFailing = false;
    } else if (wish != null && wish.isThrottled()) {
      pause = MILLISECONDS.toNanos(Lifecycle.delayMs(wish));
      lane.statistics.throttled++;
      lane.home.lastThrottled = job.number;
    } else if (job.aborted ? timedOut(job) : wish == null && !worker.hadBadInput) {
      lane.home.outage.failed(job.number, now);
      lane.isFailing = true;
    }
    if (job.spec.deadlineMs() > 0
        && now - worker.ran >= lane.measuredFrom
        && (outcome == Outcome.SUCCEEDED || outcome == Outcome.ABANDONED)) {
      lane.timedRuns.add(worker.ran);
    }
    finished(lane, worker, outcome, pause, now);
  }

  /** Of an attempt that was called off. One with attempts left has no reason yet. */
  private static boolean timedOut(Job job) {
    return job.extras().reason == null || job.extras().reason == PoolException.Reason.TIMEOUT;
  }
}
