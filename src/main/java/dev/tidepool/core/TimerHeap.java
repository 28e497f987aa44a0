package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Jobs by when each next needs attention: the end of a delay, a timeout or a deadline. A job leaves
 * as soon as it has none, so finished jobs leave nothing behind. Owned by the pool's lock.
 */
final class TimerHeap {
  private final List<Job> jobs = new ArrayList<>();
  private long[] due = new long[16];

  int size() {
    return jobs.size();
  }

  long firstDueAt() {
    return jobs.isEmpty() ? Controls.NEVER : due[0];
  }

  Job first() {
    return jobs.get(0);
  }

  /** Adds, moves or, for {@link Controls#NEVER}, removes the job's timer. */
  void set(Job job, long at) {
    Controls controls = requireNonNull(job.controls);
    int index = controls.timerIndex;
    if (at != Controls.NEVER) {
      if (index < 0) {
        index = jobs.size();
        jobs.add(job);
        due = index < due.length ? due : Arrays.copyOf(due, 2 * index);
      }
      sift(job, at, index);
    } else if (index >= 0) {
      controls.timerIndex = -1;
      int lastIndex = jobs.size() - 1;
      Job last = jobs.remove(lastIndex);
      if (index != lastIndex) {
        sift(last, due[lastIndex], index);
      }
    }
  }

  /** Moves the hole at {@code index} up or down to where this time belongs, and fills it. */
  private void sift(Job job, long at, int index) {
    for (int parent = (index - 1) / 2; index > 0 && due[parent] > at; parent = (index - 1) / 2) {
      put(jobs.get(parent), due[parent], index);
      index = parent;
    }
    for (int child = 2 * index + 1; child < jobs.size(); child = 2 * index + 1) {
      child += child + 1 < jobs.size() && due[child + 1] < due[child] ? 1 : 0;
      if (due[child] >= at) {
        break;
      }
      put(jobs.get(child), due[child], index);
      index = child;
    }
    put(job, at, index);
  }

  private void put(Job job, long at, int index) {
    jobs.set(index, job);
    due[index] = at;
    requireNonNull(job.controls).timerIndex = index;
  }
}
