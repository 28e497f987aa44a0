package dev.tidepool.sizing;

import java.util.List;

/**
 * Obeys a downstream's pauses, and looks for three {@link Wall}s: a concurrency at which it
 * throttles, a rate at which it does, and a concurrency at which calls fail.
 */
final class Pushback {
  private static final double SECOND = 1e9;
  private static final double SHORTEST_WINDOW = 0.4 * SECOND;

  /** While every call is throttled, a pause lasts at least this share of the time so far. */
  private static final double BACKOFF = 1.0 / 8;

  final Wall throttling = new Wall(true);
  final Wall quota = new Wall(false);
  final Wall failing = new Wall(true);
  long pausedUntil;

  /** A fading average of the starts a second that were not throttled. */
  private double rate;

  private double window = SHORTEST_WINDOW;
  private long rateAt;
  private boolean isCounting;
  private long throttledSince = Long.MAX_VALUE;

  double cap() {
    return Math.min(throttling.limit, failing.limit);
  }

  void started(Attempt attempt) {
    rate = (rate * window + SECOND) / (window + (double) (attempt.startedAt - rateAt));
    rateAt = attempt.startedAt;
    attempt.levelBucket = -1;
    if (!isCounting) {
      return;
    }
    attempt.rateBucket = Wall.bucket(rate);
    attempt.levelBucket = Wall.bucket(attempt.level);
    throttling.started(attempt.levelBucket);
    failing.started(attempt.levelBucket);
    quota.started(attempt.rateBucket);
  }

  void finished(Attempt attempt, long now, Outcome outcome, long pause, double meanRun) {
    if (outcome == Outcome.THROTTLED) {
      throttledSince = Math.min(throttledSince, now);
      long backoff = (long) (BACKOFF * (double) (now - throttledSince));
      pausedUntil = Math.max(pausedUntil, now + Math.max(pause, backoff));
      rate = Math.max(0, rate - SECOND / window);
      window = Math.max(SHORTEST_WINDOW, (double) pause);
    } else if (outcome != Outcome.IRRELEVANT) {
      throttledSince = Long.MAX_VALUE;
    }
    if (attempt.levelBucket >= 0 && outcome == Outcome.IRRELEVANT) {
      throttling.withdraw(attempt.levelBucket);
      failing.withdraw(attempt.levelBucket);
      quota.withdraw(attempt.rateBucket);
    } else if (attempt.levelBucket >= 0) {
      count(attempt, now, outcome, pause, Math.max(meanRun, SECOND / 100));
    } else if (!isCounting && (outcome == Outcome.THROTTLED || outcome == Outcome.FAILED)) {
      isCounting = true;
      List.of(throttling, quota, failing).forEach(Wall::beginCounting);
    }
  }

  /** A burst raises both concurrency and rate, so only the wall with more evidence is blamed. */
  private void count(Attempt attempt, long now, Outcome outcome, long pause, double run) {
    boolean throttled = outcome == Outcome.THROTTLED;
    double tooMany = throttling.finished(attempt.levelBucket, throttled, attempt.level);
    double tooFast = quota.finished(attempt.rateBucket, throttled, attempt.level);
    if (failing.finished(attempt.levelBucket, outcome == Outcome.FAILED, attempt.level) > 0) {
      failing.cut(attempt.startedAt, now, run);
    } else if (tooFast > tooMany) {
      // Until it is paced, each burst that empties a quota looks like a wall of concurrency.
      throttling.limit = quota.limit == Wall.NONE ? Wall.NONE : throttling.limit;
      quota.cut(attempt.startedAt, now, pause + window / 3);
    } else if (tooMany > 0) {
      throttling.cut(attempt.startedAt, now, pause + run);
    } else if (!throttled) {
      throttling.passed(attempt.level, now, run);
      failing.passed(attempt.level, now, run);
      quota.passed(rate, now, window / 2);
    }
  }
}
