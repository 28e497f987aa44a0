package dev.tidepool.core;

import dev.tidepool.api.TaskOptions;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets submitters pass the scheduler's lock during a stream of quick tasks, when they would
 * otherwise fight a worker for it at every task. It is open only while the queue has promised room
 * and no worker would be woken anyway. A job is accepted when its push succeeds, and every step
 * that could tell the difference collects the inbox first.
 *
 * <p>It is a stack linked through the jobs, each of which carries the room left in its {@code
 * readyAt}. Its top is null while it is shut. Only {@link #offer} may be called without the lock.
 */
final class Inbox {
  /** The top lies amid unused slots, so that it shares no cache line with what workers write. */
  private static final int TOP = 32;

  private final AtomicReferenceArray<@Nullable Job> top = new AtomicReferenceArray<>(2 * TOP);
  private final LongSupplier clock;
  private final long bytesPerPlace;

  /** The lowest entry, which is no job. */
  private static final class Bottom extends Job {
    private static final JobSpec SPEC = nowhere();

    Bottom(int room) {
      super(SPEC, 0);
      readyAt = room;
    }

    @SuppressWarnings("NullAway") // It never reaches a lane.
    private static JobSpec nowhere() {
      return JobSpec.of(null, new TaskOptions(), 0, null);
    }

    @Override
    public Object run() {
      throw new IllegalStateException("never queued");
    }

    @Override
    protected void onOutcome(@Nullable Object result, @Nullable Throwable failure) {}

    @Override
    public Object body() {
      return this;
    }
  }

  Inbox(LongSupplier clock, long bytesPerPlace) {
    this.clock = clock;
    this.bytesPerPlace = bytesPerPlace;
  }

  /** Returns false if the job must go through the lock. */
  boolean offer(Job job) {
    Job below = top.get(TOP);
    // A given id may be refused, and a higher priority must be seen by the very next start.
    if (below == null || job.spec.givenId() != null || job.spec.priority() > 0) {
      return false;
    }
    long places = job.spec.bytes() == 0 ? 1 : 1 + job.spec.bytes() / bytesPerPlace;
    long deadline = job.spec.deadlineMs() * 1_000_000;
    job.acceptedAt = deadline > 0 && deadline < WakeThrottle.ROUGH ? clock.getAsLong() : Heap.NEVER;
    // If a collection has reused what is read from the top here, the top has changed too.
    for (; below != null && below.readyAt >= places; below = top.get(TOP)) {
      job.readyAt = below.readyAt - places;
      job.next = below;
      if (top.compareAndSet(TOP, below, job)) {
        return true;
      }
    }
    job.next = null;
    return false;
  }

  /**
   * Takes out the jobs, and returns the first to arrive with the others linked to it. The inbox is
   * then open for so many places, or shut for 0.
   */
  @Nullable Job collect(int room) {
    Job job = top.getAndSet(TOP, room == 0 ? null : new Bottom(room));
    Job oldest = null;
    while (job != null && job.next != null) {
      Job below = job.next;
      job.next = oldest;
      oldest = job;
      job = below;
    }
    return oldest;
  }
}
