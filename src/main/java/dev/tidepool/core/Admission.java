package dev.tidepool.core;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.TaskStatus;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Whether a job is accepted, and how many a source or a store should bring. */
final class Admission {
  /** The queue may exceed its bounds by one part in this many, for those with little in it. */
  private static final int OVERFLOW = 4;

  private final String pool;
  private final int capacity;
  private final long maxBytes;
  private final WorkQueue queue;
  private final WorkerSet workers;
  private final Lifecycle jobs;

  /** It has no stack, so all refusals can share it. */
  private final PoolException queueFull;

  /** The prefetches that wait for room, in the order in which they are next asked about. */
  private final Deque<Prefetch> armed = new ArrayDeque<>();

  Admission(PoolOptions options, WorkQueue queue, WorkerSet workers, Lifecycle jobs) {
    pool = options.getName();
    capacity = options.getQueueCapacity();
    maxBytes = options.getQueueBytes();
    this.queue = queue;
    this.workers = workers;
    this.jobs = jobs;
    queueFull = full("queueCapacity is " + capacity);
  }

  /** Accepts the job, or returns why not. */
  @Nullable PoolException admit(Job job, long now) {
    Job known =
        job.spec.givenId() == null || job.spec.isStored()
            ? null
            : jobs.index.find(job.spec.givenId());
    if (known != null && known.shownState() != TaskStatus.State.CANCELLED) {
      return jobs.index.join(job, known.status(now));
    }
    Lane lane = job.spec.lane();
    long bytes = job.spec.bytes();
    // A store has asked for room, and what it brings is in the heap already.
    if (bytes > 0 && !job.spec.isStored() && !fitsBytes(job)) {
      return full("queueBytes is " + maxBytes + ", and this payload takes " + bytes);
    }
    boolean isReady =
        !queue.isHeld(job.key) && job.spec.delayMs() == 0 && !workers.paused && !lane.paused;
    if (queue.size() >= capacity
        && !fitsCount(job, now)
        && !(isReady && startable(lane, now) > 0)) {
      lane.turnedAway += isReady ? 1 : 0;
      return queueFull;
    } else if (isReady && Deadlines.wouldWaitTooLong(job, lacksWorkers(lane, now), now)) {
      lane.shed(job, now);
      return lane.overloaded(job.spec.deadlineMs());
    }
    jobs.accept(job, now);
    return null;
  }

  /**
   * A job is measured by those of its type that it would wait for: not the ones of a lower
   * priority, and of those behind keys only its own key's. Or else by its own tenant's.
   */
  private boolean fitsCount(Job job, long now) {
    Lane lane = job.spec.lane();
    JobList line = queue.lineBehind(job.key);
    Tenant tenant = lane.tenants.find(job.tenant);
    int ofType = lane.queued - lane.blocked - lane.backlog.below(job.spec.priority()).jobs;
    return fits(
        queued(now) + 1L,
        ofType + (line == null ? 0 : line.size()) + 1L,
        (tenant == null ? 0 : tenant.jobs - tenant.active) + 1L,
        capacity);
  }

  private boolean fitsBytes(Job job) {
    long bytes = job.spec.bytes();
    if (jobs.bytes() + bytes <= maxBytes) {
      return true;
    }
    Lane lane = job.spec.lane();
    JobList line = queue.lineBehind(job.key);
    Tenant tenant = lane.tenants.find(job.tenant);
    long ofType = lane.bytes - lane.blockedBytes - lane.backlog.below(job.spec.priority()).bytes;
    return fits(
        jobs.bytes() + bytes,
        ofType + (line == null ? 0 : line.bytes()) + bytes,
        (tenant == null ? 0 : tenant.bytes) + bytes,
        maxBytes);
  }

  /**
   * Past the bound, the overflow is for those that hold less than is left of it. So one that floods
   * can fill the queue, but can never shut the others out. Tenants get only half of the overflow,
   * since one flood may have millions of them.
   */
  private static boolean fits(long total, long ofType, long ofTenant, long bound) {
    long overflow = bound / OVERFLOW;
    return total <= bound
        || ofType <= bound + overflow - total
        || ofTenant <= bound + overflow / 2 - total;
  }

  private PoolException full(String bound) {
    return new PoolException(
        PoolException.Reason.QUEUE_FULL, "pool '" + pool + "' is full: " + bound);
  }

  /** The jobs that really wait: those that a worker is on its way to do not count. */
  int queued(long now) {
    return queue.size() - queue.dispatcher.runnable(now);
  }

  /** How many more jobs of this lane would start at once. */
  private int startable(Lane lane, long now) {
    int others = queue.dispatcher.runnable(now);
    int places =
        Math.min(
            lane.places(now) - lane.ready,
            lane.downstream.lanes.roomFor(lane) - lane.downstream.runnable);
    return Math.max(0, Math.min(places, queue.dispatcher.shares.roomFor(lane.downstream) - others));
  }

  /** Whether the free workers are kept from this lane. */
  private boolean lacksWorkers(Lane lane, long now) {
    queue.dispatcher.shares.open(now);
    return lane.downstream.runnable > 0 && queue.dispatcher.shares.keepsRoomFrom(lane.downstream);
  }

  /** See {@link Scheduler#room}. */
  int room(Prefetch prefetch, long now) {
    Lane lane = prefetch.storedLane;
    int atOnce;
    if (lane != null) {
      if (workers.paused
          || lane.paused
          || !fits(jobs.bytes() + 1, lane.bytes + 1, lane.bytes + 1, maxBytes)) {
        return 0;
      }
      atOnce = startable(lane, now);
      if (lane.bytes > maxBytes / 2) {
        return atOnce;
      }
    } else {
      atOnce = capacity > 0 ? 0 : Math.max(0, workers.free(now) - queue.size());
    }
    if (atOnce == 0 && prefetch.stock() > prefetch.lowMark) {
      return 0;
    }
    long free = (long) capacity - queued(now);
    long space =
        Math.min(
            Math.max(free, (free + capacity / OVERFLOW) / 2 - prefetch.waiting),
            Math.max(prefetch.depth, capacity / 2) - prefetch.waiting);
    return atOnce + (int) Math.max(0, Math.min(prefetch.depth - prefetch.stock(), space));
  }

  void arm(Prefetch prefetch) {
    if (!prefetch.armed) {
      armed.add(prefetch);
      prefetch.armed = true;
    }
  }

  /**
   * Of the next so many prefetches, calls those that have room, or all once loading has stopped.
   */
  void callPrefetches(int most, boolean loading, Effects effects, long now) {
    for (int i = Math.min(most, armed.size()); i > 0; i--) {
      Prefetch prefetch = armed.element();
      if (!loading || room(prefetch, now) > 0) {
        effects.call(prefetch.onRoom);
        armed.remove().armed = false;
      } else {
        armed.add(armed.remove());
      }
    }
  }
}
