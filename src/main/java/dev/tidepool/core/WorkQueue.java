package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.TypeOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The waiting jobs, and which of them is next. Owned by the pool's lock. */
final class WorkQueue {
  /**
   * Against starvation: one start in this many goes to the oldest job, if it has waited so long.
   */
  private static final int FAIR_TURN = 10;

  private static final long STARVING = SECONDS.toNanos(5);

  /** Stands for an empty line behind a key. Never added to. */
  private static final JobList NOBODY = new JobList();

  private final Lane defaultLane = new Lane(Lane.DEFAULT, new TypeOptions());
  private Lane[] lanes = {defaultLane};
  private final JobList delayed = new JobList();

  /** Each key that some job holds, and the jobs blocked behind that one. */
  private final Map<String, JobList> keys = new HashMap<>();

  private int size;
  private long lastReadyAt = -1;
  private int startsSinceFairTurn;

  int size() {
    return size;
  }

  /** Whether a job is ready that any plain one would have to follow. */
  boolean hasPlainJob() {
    return defaultLane.hasOrdinary();
  }

  List<Lane> lanes() {
    return List.of(lanes);
  }

  void addLane(Lane lane) {
    lanes = Arrays.copyOf(lanes, lanes.length + 1);
    lanes[lanes.length - 1] = lane;
  }

  Lane laneOf(Job job) {
    return job.controls == null || job.controls.lane == null ? defaultLane : job.controls.lane;
  }

  /** Adds a new job, or one that retries and so still holds its key. */
  void add(Job job, long now) {
    size++;
    laneOf(job).queued++;
    String key = job.state() == Job.State.NEW ? job.key() : null;
    JobList blocked = key == null ? null : keys.putIfAbsent(key, NOBODY);
    if (blocked == null) {
      place(job, now);
      return;
    }
    if (blocked == NOBODY) {
      blocked = new JobList();
      keys.put(key, blocked);
    }
    job.setState(Job.State.BLOCKED);
    blocked.add(job);
  }

  /** Takes a job out. One that held its key goes on holding it. */
  void remove(Job job) {
    size--;
    Lane lane = laneOf(job);
    lane.queued--;
    if (job.state() == Job.State.READY) {
      lane.remove(job);
    } else if (job.state() == Job.State.DELAYED) {
      delayed.remove(job);
    } else {
      requireNonNull(keys.get(job.key())).remove(job);
    }
  }

  void endDelay(Job job, long now) {
    delayed.remove(job);
    place(job, now);
  }

  /** Frees a key, and returns the job that now holds it. */
  @Nullable Job passKey(String key, long now) {
    JobList blocked = requireNonNull(keys.get(key));
    Job heir = blocked.first();
    if (heir == null) {
      keys.remove(key);
    } else {
      blocked.remove(heir);
      place(heir, now);
    }
    return heir;
  }

  private void place(Job job, long now) {
    if (job.controls != null && job.controls.notBefore > now) {
      job.setState(Job.State.DELAYED);
      delayed.add(job);
    } else {
      job.setState(Job.State.READY);
      // No two alike, so that the order across lanes is exact.
      lastReadyAt = Math.max(now, lastReadyAt + 1);
      job.since = lastReadyAt;
      laneOf(job).add(job);
    }
  }

  /** Chooses the job to start: the highest priority, and of those the first that became ready. */
  @Nullable Job next(long now) {
    Job best = null;
    for (Lane lane : lanes) {
      Job job = lane.runnable(now) > 0 ? lane.mostUrgent() : null;
      if (job != null
          && (best == null
              || job.priority() > best.priority()
              || (job.priority() == best.priority() && job.since < best.since))) {
        best = job;
      }
    }
    if (best != null && ++startsSinceFairTurn == FAIR_TURN) {
      startsSinceFairTurn = 0;
      Job oldest = oldest(now, true);
      return oldest != null && now - oldest.since >= STARVING ? oldest : best;
    }
    return best;
  }

  /** The job that has been ready the longest. */
  @Nullable Job oldest(long now, boolean runnableOnly) {
    Job oldest = null;
    for (Lane lane : lanes) {
      Job job = runnableOnly && lane.runnable(now) == 0 ? null : lane.oldest();
      if (job != null && (oldest == null || job.since < oldest.since)) {
        oldest = job;
      }
    }
    return oldest;
  }

  /** How many jobs lack only a worker. */
  int runnable(long now) {
    int runnable = 0;
    for (Lane lane : lanes) {
      runnable += lane.runnable(now);
    }
    return runnable;
  }

  /** Whether a new job would lack only a worker. */
  boolean wouldBeRunnable(Job job, long now) {
    Controls controls = job.controls;
    boolean waits = controls != null && (controls.delayMs > 0 || keys.containsKey(controls.key));
    return !waits && laneOf(job).spareAllowance(now) > 0;
  }

  /** Whether a store holds jobs that lack only a worker. */
  boolean isBacklogged(long now) {
    for (Lane lane : lanes) {
      if (lane.backlogged && lane.spareAllowance(now) > 0) {
        return true;
      }
    }
    return false;
  }

  long nextLaneReopensAt(long now) {
    long at = Controls.NEVER;
    for (Lane lane : lanes) {
      at = Math.min(at, lane.reopensAt(now));
    }
    return at;
  }

  List<Job> delayedJobs() {
    List<Job> jobs = new ArrayList<>();
    delayed.copyTo(jobs);
    return jobs;
  }

  List<Job> allJobs() {
    List<Job> jobs = new ArrayList<>(size);
    for (Lane lane : lanes) {
      lane.copyTo(jobs);
    }
    delayed.copyTo(jobs);
    keys.values().forEach(blocked -> blocked.copyTo(jobs));
    return jobs;
  }

  int heldKeys() {
    return keys.size();
  }
}
