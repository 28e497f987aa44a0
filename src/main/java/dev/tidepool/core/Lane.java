package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.TypeOptions;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The ready jobs of one type, with its cap, rate limit and counts. Owned by the pool's lock. */
public final class Lane {
  /** The type of tasks that have none. */
  public static final String DEFAULT = "default";

  /** Starts may run this far ahead of their even spacing, since timers fire late. */
  private static final long RATE_SLACK = MILLISECONDS.toNanos(10);

  final String type;
  private final int cap;
  private final long spacing;
  private long nextStartAt;

  /** Priority 0, which needs no map. */
  private final JobList ordinary = new JobList();

  private final TreeMap<Integer, JobList> ranked = new TreeMap<>();
  private final LinkedHashSet<Job> rankedByAge = new LinkedHashSet<>();
  private int ready;

  /** Whether a store has more ready tasks of this type than were claimed. */
  boolean backlogged;

  int queued;
  int active;
  long succeeded;
  long failed;
  long cancelled;
  long rejected;

  Lane(String type, TypeOptions options) {
    this.type = type;
    cap = options.getMaxConcurrency();
    spacing = (long) Math.ceil(1e9 / options.getRatePerSecond());
  }

  void add(Job job) {
    ready++;
    if (job.priority() == 0) {
      ordinary.add(job);
    } else {
      ranked.computeIfAbsent(job.priority(), priority -> new JobList()).add(job);
      rankedByAge.add(job);
    }
  }

  void remove(Job job) {
    ready--;
    if (job.priority() == 0) {
      ordinary.remove(job);
      return;
    }
    JobList peers = requireNonNull(ranked.get(job.priority()));
    peers.remove(job);
    if (peers.first() == null) {
      ranked.remove(job.priority());
    }
    rankedByAge.remove(job);
  }

  boolean hasOrdinary() {
    return ordinary.first() != null;
  }

  @Nullable Job mostUrgent() {
    Job first = ordinary.first();
    if (ranked.isEmpty() || (first != null && ranked.lastKey() < 0)) {
      return first;
    }
    return ranked.lastEntry().getValue().first();
  }

  @Nullable Job oldest() {
    Job first = ordinary.first();
    if (ranked.isEmpty()) {
      return first;
    }
    Job other = rankedByAge.iterator().next();
    return first != null && first.since <= other.since ? first : other;
  }

  /** How many of the ready jobs the cap and the rate would let start now. */
  int runnable(long now) {
    return ready == 0 ? 0 : Math.min(ready, allowance(now));
  }

  /** How many more than the ready jobs could start now. */
  int spareAllowance(long now) {
    return Math.max(0, allowance(now) - ready);
  }

  /** When the rate will let a job start that it holds back now. */
  long reopensAt(long now) {
    return spacing > 0 && ready > 0 && nextStartAt > now ? nextStartAt : Controls.NEVER;
  }

  void started(long now) {
    active++;
    if (spacing > 0) {
      nextStartAt = Math.max(nextStartAt, now - Math.min(RATE_SLACK, now)) + spacing;
    }
  }

  void copyTo(List<Job> jobs) {
    ordinary.copyTo(jobs);
    jobs.addAll(rankedByAge);
  }

  private int allowance(long now) {
    if (spacing == 0) {
      return cap - active;
    }
    return nextStartAt > now
        ? 0
        : (int) Math.min(cap - active, 1 + Math.min(RATE_SLACK, now - nextStartAt) / spacing);
  }
}
