package dev.tidepool.core;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A first-in first-out list linked through the jobs themselves, so any can leave in one step. */
final class JobList extends Heap.Node {
  private @Nullable Job first;
  private @Nullable Job last;
  private int size;
  private long bytes;

  int size() {
    return size;
  }

  /** Of the payloads. */
  long bytes() {
    return bytes;
  }

  @Nullable Job first() {
    return first;
  }

  void add(Job job) {
    size++;
    bytes += job.spec.bytes();
    job.previous = last;
    if (last == null) {
      first = job;
    } else {
      last.next = job;
    }
    last = job;
  }

  void remove(Job job) {
    size--;
    bytes -= job.spec.bytes();
    if (job.previous == null) {
      first = job.next;
    } else {
      job.previous.next = job.next;
    }
    if (job.next == null) {
      last = job.previous;
    } else {
      job.next.previous = job.previous;
    }
    job.previous = null;
    job.next = null;
  }

  void copyTo(List<Job> jobs) {
    for (Job job = first; job != null; job = job.next) {
      jobs.add(job);
    }
  }
}
