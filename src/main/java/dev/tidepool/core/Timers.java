package dev.tidepool.core;

import org.jspecify.annotations.Nullable;

/**
 * Jobs by when each next needs attention: the end of a delay, a timeout or a deadline. Deadlines
 * mostly come in the order in which they are due, and those cost only a place at the end of a list.
 * All other timers go to a heap.
 */
final class Timers {
  /** The heap index of a job that is in the list. */
  private static final int LISTED = Integer.MAX_VALUE;

  private final Heap<Job> heap = new Heap<>();
  private @Nullable Job first;
  private @Nullable Job last;
  private long firstListedAt = Heap.NEVER;
  private long lastListedAt;

  boolean isEmpty() {
    return firstAt() == Heap.NEVER;
  }

  long firstAt() {
    return Math.min(firstListedAt, heap.firstKey());
  }

  /** There must be one. */
  Job first() {
    return first != null && firstListedAt <= heap.firstKey() ? first : heap.get(0);
  }

  /** Adds or moves the job's timer. */
  void set(Job job, long at) {
    boolean isDeadline = at == job.deadlineAt();
    if (isDeadline && job.heapIndex == LISTED) {
      return;
    }
    remove(job);
    if (!isDeadline || (last != null && at < lastListedAt)) {
      heap.set(job, at, 0);
      return;
    }
    job.heapIndex = LISTED;
    job.dueBefore = last;
    if (last == null) {
      first = job;
      firstListedAt = at;
    } else {
      last.dueAfter = job;
    }
    last = job;
    lastListedAt = at;
  }

  void remove(Job job) {
    if (job.heapIndex != LISTED) {
      heap.remove(job);
      return;
    }
    Job before = job.dueBefore;
    Job after = job.dueAfter;
    if (before == null) {
      first = after;
      firstListedAt = after == null ? Heap.NEVER : after.deadlineAt();
    } else {
      before.dueAfter = after;
    }
    if (after == null) {
      last = before;
      lastListedAt = before == null ? 0 : before.deadlineAt();
    } else {
      after.dueBefore = before;
    }
    job.heapIndex = 0;
    job.dueBefore = null;
    job.dueAfter = null;
  }
}
