package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.sizing.Attempt;
import dev.tidepool.util.Aging;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The waiting jobs, and which of them is next: the highest priority; among equals, that of the type
 * with the fewest jobs running; and then the one that became ready first.
 *
 * <p>Only lanes with a job that could start are in the heap, so idle types cost nothing. Whatever
 * changes a lane calls {@link #refresh} afterwards.
 */
final class WorkQueue {
  private final Heap<Lane> runnableLanes = new Heap<>();

  /** Lanes whose ready jobs wait for their pace, by when they may go on. */
  private final Heap<Lane> pacedLanes = new Heap<>();

  final WorkerShares shares;
  private final JobList delayed = new JobList();

  // For each key, the job that holds it, and the jobs that are blocked behind that one, if any.
  private final Map<String, Job> holders = new HashMap<>();
  private final Map<String, JobList> lines = new HashMap<>();

  /** Lanes with jobs, or with figures that have changed lately. */
  final List<Lane> usedLanes = new ArrayList<>();

  private int size;
  private int runnable;
  private int rankedJobs;
  private long lastReadyAt = -1;
  private int starts;

  /** The soonest that some lane's limiter wants a look. */
  long nextLookAt = Heap.NEVER;

  WorkQueue(WorkerSet workers) {
    shares = new WorkerShares(workers);
  }

  int size() {
    return size;
  }

  /** How many jobs lack only a worker. */
  int runnable() {
    return runnable;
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
    String key = job.state == Job.State.NEW ? job.key : null;
    boolean isBlocked = key != null && holders.putIfAbsent(key, job) != null;
    if (isBlocked) {
      lines.computeIfAbsent(key, held -> new JobList()).add(job);
      job.state = Job.State.BLOCKED;
      countBlocked(job, 1);
    } else {
      place(job, now);
    }
    count(job, 1);
    refresh(job.spec.lane(), now);
  }

  /** Takes a job out, without a refresh. One that held its key goes on holding it. */
  void remove(Job job) {
    count(job, -1);
    if (job.state == Job.State.READY) {
      job.spec.lane().remove(job);
      countReady(job, -1);
    } else if (job.state == Job.State.DELAYED) {
      delayed.remove(job);
    } else {
      unblock(job);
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

  void endDelay(Job job, long now) {
    delayed.remove(job);
    place(job, now);
    refresh(job.spec.lane(), now);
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
      place(heir, now);
      refresh(heir.spec.lane(), now);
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
    // No two alike, so that the order across lanes is exact.
    lastReadyAt = Math.max(now, lastReadyAt + 1);
    job.readyAt = lastReadyAt;
    job.spec.lane().add(job);
    countReady(job, 1);
    shares.used(job.spec.lane(), now);
  }

  private void count(Job job, int change) {
    size += change;
    job.spec.lane().queued += change;
    Prefetch prefetch = job.spec.prefetch();
    if (prefetch != null) {
      prefetch.waiting += change;
    }
  }

  private void countReady(Job job, int change) {
    rankedJobs += job.spec.priority() == 0 ? 0 : change;
    Prefetch prefetch = job.spec.prefetch();
    if (prefetch != null && (change < 0 ? job.stocked : !job.spec.lane().hasRateLimit())) {
      prefetch.ready += change;
      job.stocked = change > 0;
    }
  }

  private static void countBlocked(Job job, int change) {
    job.spec.lane().blocked += change;
    job.spec.lane().blockedBytes += change * job.spec.bytes();
  }

  /** Works out again what the lane could start, and its place among the lanes. */
  void refresh(Lane lane, long now) {
    int ready = lane.ready();
    int could = ready == 0 || lane.overShare ? 0 : Math.min(ready, lane.allowance(now));
    runnable += could - lane.runnable;
    lane.runnable = could;
    if (could > 0) {
      Job job = lane.mostUrgent();
      pacedLanes.remove(lane);
      // The lowest int has no negative, so it ranks with the next.
      long rank = -(long) Math.max(job.spec.priority(), Integer.MIN_VALUE + 1);
      runnableLanes.set(lane, (rank << 32) + lane.active, job.readyAt);
    } else {
      runnableLanes.remove(lane);
      if (ready > 0 && lane.opensAt() > now) {
        pacedLanes.set(lane, lane.opensAt(), 0);
      } else {
        pacedLanes.remove(lane);
      }
    }
    nextLookAt = Math.min(nextLookAt, lane.limiter.nextLookAt(lane.demand()));
    if (!lane.statistics.used) {
      usedLanes.add(lane);
      lane.statistics.used = true;
    }
  }

  /** When the pace next lets a lane go on. */
  long nextOpeningAt() {
    return pacedLanes.firstKey();
  }

  /**
   * Lets lanes go on whose pace allows it, and holds back those that would take the last workers.
   */
  void open(long now) {
    while (pacedLanes.firstKey() <= now) {
      refresh(pacedLanes.get(0), now);
    }
    for (Lane lane; (lane = shares.release(now)) != null; ) {
      refresh(lane, now);
    }
    while (runnableLanes.size() > 0 && shares.holdBack(runnableLanes.get(0), now)) {
      refresh(runnableLanes.get(0), now);
    }
  }

  /** The job that should start next, if any could. */
  @Nullable Job next(long now) {
    if (runnableLanes.size() == 0) {
      return null;
    }
    Job best = runnableLanes.get(0).mostUrgent();
    if (rankedJobs > 0 && Aging.isFairTurn(starts)) {
      for (int i = 0; i < runnableLanes.size(); i++) {
        Job oldest = runnableLanes.get(i).oldest();
        boolean starves = now - oldest.readyAt >= MILLISECONDS.toNanos(Aging.STARVING_MS);
        best = starves && oldest.readyAt < best.readyAt ? oldest : best;
      }
    }
    return best;
  }

  /** Takes out a job that starts. */
  void start(Job job, Attempt attempt, long now) {
    starts = (starts + 1) % Aging.FAIR_TURN;
    remove(job);
    shares.started(job.spec.lane());
    job.spec.lane().started(attempt, now);
    refresh(job.spec.lane(), now);
  }

  List<Job> delayedJobs() {
    List<Job> jobs = new ArrayList<>();
    delayed.copyTo(jobs);
    return jobs;
  }

  List<Job> allJobs() {
    List<Job> jobs = new ArrayList<>(size);
    usedLanes.forEach(lane -> lane.copyTo(jobs));
    delayed.copyTo(jobs);
    lines.values().forEach(line -> line.copyTo(jobs));
    return jobs;
  }

  int heldKeys() {
    return holders.size() + lines.size();
  }
}
