package dev.tidepool.sizing;

import java.util.List;

/**
 * Measures a downstream whose tasks are not held to a limit: how long each took, and how many ran
 * beside it. Not thread-safe: the scheduler's lock owns it.
 */
public final class Survey {
  private Profile profile = new Profile();
  private int running;

  /** The run times of all its tasks so far, summed. */
  private double busyTime;

  private long countedAt;

  public void started(Attempt attempt, long now) {
    count(1, now);
    attempt.busyTime = busyTime;
  }

  public void finished(Attempt attempt, long now, Outcome outcome) {
    count(-1, now);
    if (outcome == Outcome.SUCCEEDED || outcome == Outcome.ABANDONED) {
      double run = (double) Math.max(1, now - attempt.startedAt);
      profile.add(Math.max(1, (busyTime - attempt.busyTime) / run), run, 1);
    }
  }

  private void count(int change, long now) {
    busyTime += (double) running * (now - countedAt);
    countedAt = now;
    running += change;
  }

  public void forget() {
    profile = new Profile();
  }

  /** The size that it suggests, unless something other than the maximum sets the limit. */
  public Decision refine(Decision ofLimiter) {
    return ofLimiter.cause() == Decision.Cause.MAXIMUM
        ? profile.suggest(ofLimiter.limit(), ofLimiter.perSecond())
        : ofLimiter;
  }

  /** What was seen at each concurrency, lowest first. */
  public List<Profile.Point> profile() {
    return profile.points();
  }
}
