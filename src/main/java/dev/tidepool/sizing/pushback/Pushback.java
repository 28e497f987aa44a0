package dev.tidepool.sizing.pushback;

import dev.tidepool.sizing.Outcome;
import java.util.List;

/**
 * Obeys a downstream's pauses, and looks for three {@link Wall}s: a concurrency at which it
 * throttles, a rate at which it does, and a concurrency at which calls fail.
 */
public final class Pushback {
  private static final double SECOND = 1e9;

  /** The rate of starts is an average over at least this long, so that one clump is no rate. */
  private static final double SHORTEST_WINDOW = 0.4 * SECOND;

  /** While every call is throttled, a pause lasts at least this share of the time so far. */
  private static final double BACKOFF = 1.0 / 8;

  /** What it notes as a call starts. One is reused for call after call. */
  public static final class Ticket {
    private long startedAt;
    private int level;

    // Where the walls count it, or -1.
    private int levelBucket;
    private int rateBucket;
  }

  private final Wall throttling = new Wall(true);
  private final Wall quota = new Wall(false);
  private final Wall failing = new Wall(true);
  private long pausedUntil;

  /** A fading average of the starts a second that were not throttled. */
  private double rate;

  private double window = SHORTEST_WINDOW;
  private long rateAt;
  private boolean isCounting;
  private long throttledSince = Long.MAX_VALUE;

  /** The most calls that may run at once; infinite if no wall is known. */
  public double cap() {
    return Math.min(throttling.limit, failing.limit);
  }

  /** Whether it is throttling that sets the {@link #cap}, and not failures. */
  public boolean isCappedByThrottling() {
    return throttling.limit <= failing.limit;
  }

  /** How many calls may start in a second; infinite if no quota is known. */
  public double perSecond() {
    return quota.limit;
  }

  public long pausedUntil() {
    return pausedUntil;
  }

  /** The level is how many calls run, this one included. */
  public void started(Ticket call, int level, long now) {
    call.startedAt = now;
    call.level = level;
    rate = (rate * window + SECOND) / (window + (double) (call.startedAt - rateAt));
    rateAt = call.startedAt;
    call.levelBucket = -1;
    if (!isCounting) {
      return;
    }
    call.rateBucket = Wall.bucket(rate);
    call.levelBucket = Wall.bucket(call.level);
    throttling.started(call.levelBucket);
    failing.started(call.levelBucket);
    quota.started(call.rateBucket);
  }

  /** The pause is what a throttled call was told to wait. */
  public void finished(Ticket call, long now, Outcome outcome, long pause, double meanRun) {
    if (outcome == Outcome.THROTTLED) {
      throttledSince = Math.min(throttledSince, now);
      long backoff = (long) (BACKOFF * (double) (now - throttledSince));
      pausedUntil = Math.max(pausedUntil, now + Math.max(pause, backoff));
      rate = Math.max(0, rate - SECOND / window);
      window = Math.max(SHORTEST_WINDOW, (double) pause);
    } else if (outcome != Outcome.IRRELEVANT) {
      throttledSince = Long.MAX_VALUE;
    }
    if (call.levelBucket >= 0 && outcome == Outcome.IRRELEVANT) {
      throttling.withdraw(call.levelBucket);
      failing.withdraw(call.levelBucket);
      quota.withdraw(call.rateBucket);
    } else if (call.levelBucket >= 0) {
      // A wall is not passed in steps that are shorter than a timer can keep.
      count(call, now, outcome, pause, Math.max(meanRun, SECOND / 100));
    } else if (!isCounting && (outcome == Outcome.THROTTLED || outcome == Outcome.FAILED)) {
      isCounting = true;
      List.of(throttling, quota, failing).forEach(Wall::beginCounting);
    }
  }

  /** A burst raises both concurrency and rate, so only the wall with more evidence is blamed. */
  private void count(Ticket call, long now, Outcome outcome, long pause, double run) {
    boolean throttled = outcome == Outcome.THROTTLED;
    double tooMany = throttling.finished(call.levelBucket, throttled, call.level);
    double tooFast = quota.finished(call.rateBucket, throttled, call.level);
    if (failing.finished(call.levelBucket, outcome == Outcome.FAILED, call.level) > 0) {
      failing.cut(call.startedAt, now, run);
    } else if (tooFast > tooMany) {
      // Until it is paced, each burst that empties a quota looks like a wall of concurrency.
      throttling.limit = quota.limit == Wall.NONE ? Wall.NONE : throttling.limit;
      quota.cut(call.startedAt, now, pause + window / 3);
    } else if (tooMany > 0) {
      throttling.cut(call.startedAt, now, pause + run);
    } else if (!throttled) {
      throttling.passed(call.level, now, run);
      failing.passed(call.level, now, run);
      quota.passed(rate, now, window / 2);
    }
  }
}
