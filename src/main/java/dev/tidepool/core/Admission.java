package dev.tidepool.core;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Whether a job is accepted, and how many a source or a store should bring. */
final class Admission {
  /**
   * The queue may exceed its bounds by one part in this many, for types and keys with little in it.
   */
  private static final int OVERFLOW = 4;

  private final String pool;
  private final int capacity;
  private final long maxBytes;
  private final WorkQueue queue;
  private final WorkerSet workers;
  private final Lifecycle jobs;

  /** The prefetches that wait for room, in the order in which they are next asked about. */
  private final Deque<Prefetch> armed = new ArrayDeque<>();

  Admission(PoolOptions options, WorkQueue queue, WorkerSet workers, Lifecycle jobs) {
    pool = options.getName();
    capacity = options.getQueueCapacity();
    maxBytes = options.getQueueBytes();
    this.queue = queue;
    this.workers = workers;
    this.jobs = jobs;
  }

  /** Accepts the job, or returns why not. */
  @Nullable PoolException admit(Job job, long now) {
    Job known =
        job.spec.givenId() == null || job.spec.isStored()
            ? null
            : jobs.index.find(job.spec.givenId());
    if (known != null) {
      return jobs.index.join(job, known.status(now));
    }
    Lane lane = job.spec.lane();
    JobList line = queue.lineBehind(job.key);
    // What it is measured by: its type's jobs, but of those behind keys only its own key's.
    int ownJobs = lane.queued - lane.blocked + (line == null ? 0 : line.size());
    long ownBytes = lane.bytes - lane.blockedBytes + (line == null ? 0 : line.bytes());
    long bytes = job.spec.bytes();
    // A store has asked for room, and what it brings is in the heap already.
    if (bytes > 0
        && !job.spec.isStored()
        && !fits(jobs.bytes() + bytes, ownBytes + bytes, maxBytes)) {
      return full("queueBytes is " + maxBytes + ", and this payload takes " + bytes);
    }
    boolean isReady =
        !queue.isHeld(job.key) && job.spec.delayMs() == 0 && !workers.paused && !lane.paused;
    if (queue.size() >= capacity
        && !fits(queued(now) + 1L, ownJobs + 1L, capacity)
        && !(isReady && startable(lane, now) > 0)) {
      lane.turnedAway += isReady ? 1 : 0;
      return full("queueCapacity is " + capacity);
    } else if (isReady && Deadlines.wouldWaitTooLong(job.spec, now)) {
      lane.shed(now);
      return new PoolException(
          PoolException.Reason.QUEUE_FULL,
          "type "
              + lane.type
              + " is overloaded: the task would wait too long for its deadlineMs ("
              + job.spec.deadlineMs()
              + ")");
    }
    jobs.accept(job, now);
    return null;
  }

  /**
   * Past the bound, the overflow is for those that hold less than is left of it. So one that floods
   * can fill the queue, but can never shut the others out.
   */
  private static boolean fits(long total, long own, long bound) {
    return total <= bound || own <= bound + bound / OVERFLOW - total;
  }

  private PoolException full(String bound) {
    return new PoolException(
        PoolException.Reason.QUEUE_FULL, "pool '" + pool + "' is full: " + bound);
  }

  /** The jobs that really wait: those that a worker is on its way to do not count. */
  int queued(long now) {
    return queue.size() - Math.min(queue.runnable(), workers.free(now));
  }

  /** How many more jobs of this lane would start at once. */
  private int startable(Lane lane, long now) {
    int free = workers.free(now);
    int places = queue.shares.isOverShare(lane, now) ? 0 : lane.allowance(now) - lane.ready();
    return Math.max(0, Math.min(places, free - queue.runnable()));
  }

  /** See {@link Scheduler#room}. */
  int room(Prefetch prefetch, long now) {
    Lane lane = prefetch.storedLane;
    int atOnce;
    if (lane != null) {
      if (workers.paused || lane.paused || !fits(jobs.bytes() + 1, lane.bytes + 1, maxBytes)) {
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
