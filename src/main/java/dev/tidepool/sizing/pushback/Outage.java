package dev.tidepool.sizing.pushback;

/**
 * Tells when nearly every call to a downstream fails, and then spaces its retries. Each failure
 * spends one credit, and each success earns ten, so the credit runs out only if over nine calls in
 * ten fail. Without credit, one retry now and then tests for recovery, and the others are put off.
 *
 * <p>Only retries ask for leave. A first attempt always runs, since nothing else can tell an outage
 * from a long run of bad tasks with good ones behind it.
 */
public final class Outage {
  private static final int FULL_CREDIT = 20;
  private static final int CREDIT_FOR_SUCCESS = 10;

  private static final long SHORTEST_WAIT = 200_000_000;

  /** A wait is this part of the outage so far, so recovery is late by at most that part. */
  private static final int PARTS = 4;

  /** After so many of its longest waits a task is retried as usual, or it might never end. */
  private static final int MOST_WAITS = 60;

  /** An outage that no call has confirmed for so long after its last wait is forgotten. */
  private static final long MEMORY = 10_000_000_000L;

  private int credit = FULL_CREDIT;
  private long lastFailedTask = -1;
  private long beganAt;
  private long nextTestAt;
  private long forgottenAt;

  public boolean lasts(long now) {
    return credit == 0 && now < forgottenAt;
  }

  public void succeeded() {
    credit = Math.min(FULL_CREDIT, credit + CREDIT_FOR_SUCCESS);
  }

  /** One task that fails again and again is no outage, so the task's number is given. */
  public void failed(long task, long now) {
    if (credit == 0 && !lasts(now)) {
      end();
    }
    if (task != lastFailedTask && credit > 0) {
      // A downstream that lets one call in fifty through stays in the same outage.
      beganAt = credit == FULL_CREDIT || now >= forgottenAt ? now : beganAt;
      credit--;
    }
    lastFailedTask = task;
    forgottenAt = Math.max(forgottenAt, now + MEMORY);
  }

  public void end() {
    credit = FULL_CREDIT;
  }

  /** Lets the next retry run, whatever the time. */
  public void allowTest() {
    nextTestAt = 0;
  }

  /**
   * How long to put off a retry that is about to start; 0 if it should run.
   *
   * @param longest the most that the task may be put off
   * @param jitter from 0 to 1, which spreads the retries so that some are always due for a test
   */
  public long postponement(long now, long longest, double jitter) {
    if (!lasts(now) || (now - beganAt) / MOST_WAITS > longest) {
      return 0;
    }
    long wait = Math.min(longest, Math.max(SHORTEST_WAIT, (now - beganAt) / PARTS));
    if (now >= nextTestAt) {
      nextTestAt = now + wait / 2;
      return 0;
    }
    forgottenAt = Math.max(forgottenAt, now + wait + MEMORY);
    return (long) (wait * (1 - jitter / 2));
  }
}
