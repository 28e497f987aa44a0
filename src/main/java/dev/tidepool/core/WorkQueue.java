package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The waiting jobs: behind their keys, delayed, or ready and so with the {@link Dispatcher}. */
final class WorkQueue {
  final Dispatcher dispatcher;

  private final JobList delayed = new JobList();

  // For each key, the job that holds it, and the jobs that are blocked behind that one, if any.
  private final Map<String, Job> holders = new HashMap<>();
  private final Map<String, JobList> lines = new HashMap<>();

  private int size;

  WorkQueue(Dispatcher dispatcher) {
    this.dispatcher = dispatcher;
  }

  int size() {
    return size;
  }

  boolean isHeld(@Nullable String key) {
    return key != null && holders.containsKey(key);
  }

  Job holderOf(Job blocked) {
    return requireNonNull(holders.get(blocked.key));
  }

  /** The jobs that wait for this key; null if none does. */
  @Nullable JobList lineBehind(@Nullable String key) {
    return key == null ? null : lines.get(key);
  }

  /** Adds a new job, or one that retries and so still holds its key. */
  void add(Job job, long now) {
    if (job.state == Job.State.NEW) {
      job.spec.lane().tenants.enter(job);
    }
    String key = job.state == Job.State.NEW ? job.key : null;
    boolean isBlocked = key != null && holders.putIfAbsent(key, job) != null;
    if (isBlocked) {
      lines.computeIfAbsent(key, held -> new JobList()).add(job);
      job.state = Job.State.BLOCKED;
      countBlocked(job, 1);
    } else {
      job.spec.lane().backlog.count(job, 1);
      place(job, now);
    }
    count(job, 1);
    dispatcher.refresh(job.spec.lane(), now);
  }

  /** Takes a job out, without a refresh. One that held its key goes on holding it. */
  void remove(Job job) {
    count(job, -1);
    Lane lane = job.spec.lane();
    if (job.state == Job.State.BLOCKED) {
      unblock(job);
      return;
    }
    lane.backlog.count(job, -1);
    if (job.state == Job.State.READY) {
      dispatcher.remove(job);
      countPrefetchedReady(job, -1);
    } else {
      delayed.remove(job);
    }
  }

  private void unblock(Job job) {
    JobList line = requireNonNull(lines.get(job.key));
    line.remove(job);
    countBlocked(job, -1);
    if (line.size() == 0) {
      lines.remove(job.key);
    }
  }

  /** Makes a ready job wait until then. */
  void delay(Job job, long until, long now) {
    Lane lane = job.spec.lane();
    dispatcher.remove(job);
    countPrefetchedReady(job, -1);
    job.readyAt = until;
    place(job, now);
    dispatcher.refresh(lane, now);
  }

  void endDelay(Job job, long now) {
    delayed.remove(job);
    place(job, now);
    dispatcher.refresh(job.spec.lane(), now);
  }

  /** Frees a key, and returns the job that now holds it. */
  @Nullable Job passKey(String key, long now) {
    JobList line = lines.get(key);
    Job heir = line == null ? null : line.first();
    if (heir == null) {
      holders.remove(key);
    } else {
      holders.put(key, heir);
      unblock(heir);
      heir.spec.lane().backlog.count(heir, 1);
      place(heir, now);
      dispatcher.refresh(heir.spec.lane(), now);
    }
    return heir;
  }

  private void place(Job job, long now) {
    if (job.readyAt > now) {
      job.state = Job.State.DELAYED;
      delayed.add(job);
      return;
    }
    job.state = Job.State.READY;
    if (job.extras().waitsForDownstream) {
      job.ownExtras().waitsForDownstream = false;
    }
    dispatcher.add(job, now);
    countPrefetchedReady(job, 1);
  }

  private void count(Job job, int change) {
    size += change;
    job.spec.lane().queued += change;
    Prefetch prefetch = job.spec.prefetch();
    if (prefetch != null) {
      prefetch.waiting += change;
    }
  }

  private static void countPrefetchedReady(Job job, int change) {
    Prefetch prefetch = job.spec.prefetch();
    if (prefetch != null && (change < 0 ? job.isCountedAsReady : !job.spec.lane().hasRateLimit())) {
      prefetch.ready += change;
      job.isCountedAsReady = change > 0;
    }
  }

  private static void countBlocked(Job job, int change) {
    job.spec.lane().blocked += change;
    job.spec.lane().blockedBytes += change * job.spec.bytes();
  }

  /** Takes out a job that starts. */
  void start(Job job, Worker worker, long now) {
    remove(job);
    dispatcher.started(job, worker, now);
  }

  List<Job> delayedJobs() {
    List<Job> jobs = new ArrayList<>();
    delayed.copyTo(jobs);
    return jobs;
  }

  List<Job> allJobs() {
    List<Job> jobs = new ArrayList<>(size);
    dispatcher.usedLanes.forEach(lane -> lane.tenants.copyReadyTo(jobs));
    delayed.copyTo(jobs);
    lines.values().forEach(line -> line.copyTo(jobs));
    return jobs;
  }

  int heldKeys() {
    return holders.size() + lines.size();
  }
}
