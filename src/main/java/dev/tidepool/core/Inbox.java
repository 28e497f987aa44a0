package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Lets submitters of plain jobs pass the pool's lock while it has promised them room, and while no
 * worker would be woken for them anyway. A job is accepted when its push succeeds; every step that
 * could tell the difference collects the inbox first.
 *
 * <p>It is a stack linked through the jobs, each of which carries the room left in its {@code
 * since}. Only {@link #offer} may be called without the lock.
 */
final class Inbox {
  /** Null while shut. */
  private final AtomicReference<@Nullable Job> top = new AtomicReference<>();

  private boolean open;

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
    for (Job below = top.get(); below != null && below.since > 0; below = top.get()) {
      job.since = below.since - 1;
      job.next = below;
      if (top.compareAndSet(below, job)) {
        return true;
      }
    }
    job.next = null;
    return false;
  }

  boolean isOpen() {
    return open;
  }

  void open(int room) {
    open = true;
    top.set(new Bottom(room));
  }

  /** Shuts the inbox, and hands over its jobs in order of arrival. */
  void collect(Lifecycle into, long now) {
    if (!open) {
      return;
    }
    open = false;
    Job oldest = null;
    for (Job job = requireNonNull(top.getAndSet(null)); job.next != null; ) {
      Job below = job.next;
      job.next = oldest;
      oldest = job;
      job = below;
    }
    while (oldest != null) {
      Job job = oldest;
      oldest = job.next;
      job.next = null;
      into.accept(job, now);
    }
  }
}
