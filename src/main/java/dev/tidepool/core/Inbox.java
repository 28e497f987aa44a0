package dev.tidepool.core;

import org.jspecify.annotations.Nullable;

/**
 * Lets submitters of plain jobs pass the pool's lock while it has promised them room, and while no
 * worker would be woken for them anyway. A job is accepted when its push succeeds; every step that
 * could tell the difference collects the inbox first.
 *
 * <p>It is a stack linked through the jobs, each of which carries the room left in its {@code
 * since}. Its top is null while it is shut. Only {@link #offer} may be called without the lock.
 */
final class Inbox extends Padded.Reference<Job> {
  /** How many jobs may be pushed before the next collection; 0 while shut. */
  private int promised;

  private static final class Bottom extends Job {
    Bottom(int room) {
      super(null);
      since = room;
    }

    @Override
    public @Nullable Object run() {
      throw new IllegalStateException("never queued");
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {}

    @Override
    public Object body() {
      return this;
    }
  }

  boolean offer(Job job) {
    // If a collect has reused what is read from the top here, the top has changed and the swap
    // fails.
    for (Job below = get(); below != null && below.since > 0; below = get()) {
      job.since = below.since - 1;
      job.next = below;
      if (compareAndSet(below, job)) {
        return true;
      }
    }
    job.next = null;
    return false;
  }

  boolean isOpen() {
    return promised > 0;
  }

  /**
   * Hands over the jobs in order of arrival. The inbox is open afterwards if the queue has {@code
   * free} places to spare, so that a submitter need not run into the lock meanwhile.
   */
  void collect(Lifecycle into, long now, int free) {
    // All that was promised may have been used; half the rest leaves as much for the next time.
    int room = Math.max(0, (free - promised) / 2);
    if (room == 0 && promised == 0) {
      return;
    }
    promised = room;
    Job job = getAndSet(room == 0 ? null : new Bottom(room));
    Job oldest = null;
    while (job != null && job.next != null) {
      Job below = job.next;
      job.next = oldest;
      oldest = job;
      job = below;
    }
    while (oldest != null) {
      job = oldest;
      oldest = job.next;
      job.next = null;
      into.accept(job, now);
    }
  }
}
