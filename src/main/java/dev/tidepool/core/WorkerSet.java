package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.util.Backoff;
import dev.tidepool.util.PoolEvent;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The workers' states, and the one place that decides between waking a worker and starting one.
 *
 * <pre>
 * requested ─► starting ─► ASLEEP ─► COMING ─► BUSY ◄─► AWAY ─► ASLEEP ─► RETIRING ─► ended
 * </pre>
 *
 * A COMING worker was woken, and is counted on to take a job. An AWAY one is between two jobs. It
 * may be in a user's callback for any length of time, so nobody counts on it. A worker counts
 * toward the maximum from its request until its thread has ended.
 *
 * <p>Only a few workers are woken at once, and each that takes a job wakes the next. So tasks that
 * block get all their workers in turn, while quick ones are gone before many have woken.
 */
@SuppressWarnings("EnumOrdinal") // No ordinal leaves this class.
final class WorkerSet {
  /** A worker that has been COMING for this long may have missed its call, and counts as AWAY. */
  static final long PATIENCE = MILLISECONDS.toNanos(20);

  boolean paused;

  /** How many workers the {@link StartOrder} may use beyond the maximum. */
  int beyondMax;

  private final Host host;
  private final Effects effects;

  /**
   * How many workers may be starting at once. More would not be ready any sooner, and could not be
   * called off if the queue emptied.
   */
  private final int mostStarting;

  private final int mostComing;

  /** Every worker that is not retiring. */
  private final Set<Worker> alive = new LinkedHashSet<>();

  /** The latest to sleep is woken first, so under a trickle the others reach their idle timeout. */
  private final Deque<Worker> sleepers = new ArrayDeque<>();

  private final int[] counts = new int[Worker.State.values().length];
  private int min;
  private int max;
  private int requested;
  private int starting;
  private boolean hostAsked;
  private int failedStarts;
  private long noStartsBefore;

  WorkerSet(Host host, Effects effects, int cores) {
    this.host = host;
    this.effects = effects;
    mostStarting = 2 * cores;
    mostComing = Math.max(2, cores / 2);
  }

  int min() {
    return min;
  }

  int max() {
    return max;
  }

  private int most() {
    return max + beyondMax;
  }

  void setBounds(int min, int max) {
    this.min = min;
    this.max = max;
    retireOverMax();
  }

  int count(Worker.State state) {
    return counts[state.ordinal()];
  }

  private void move(Worker worker, Worker.State to, long now) {
    counts[worker.state.ordinal()]--;
    counts[to.ordinal()]++;
    worker.state = to;
    worker.since = now;
  }

  int busy() {
    return count(Worker.State.BUSY);
  }

  /** Whether none is being started or ended. */
  boolean isSettled() {
    return requested + starting + count(Worker.State.RETIRING) == 0;
  }

  /** Those that run or are about to. */
  int size() {
    return alive.size() + starting + requested;
  }

  /** Those that have a thread, or are being given one. */
  int threads() {
    return alive.size() + starting + count(Worker.State.RETIRING);
  }

  /** How many more jobs could get a worker without waiting for a running one to finish. */
  int free(long now) {
    return paused
        ? 0
        : Math.max(0, (now < noStartsBefore ? Math.min(most(), alive.size()) : most()) - busy());
  }

  /** Whether a worker that asks for a job should get one. */
  boolean mayStartJob() {
    return !paused && alive.size() <= most();
  }

  Collection<Worker> all() {
    return alive;
  }

  List<Worker> busyWorkers() {
    return alive.stream().filter(worker -> worker.job != null).toList();
  }

  Stream<Job> busyJobs() {
    return alive.stream().map(worker -> worker.job).filter(Objects::nonNull);
  }

  /** Sees that workers are on their way to this many jobs, and that {@code least} exist. */
  void summon(int jobs, int least, long now) {
    int wanted = Math.min(jobs, free(now));
    while (count(Worker.State.COMING) < Math.min(wanted, mostComing) && !sleepers.isEmpty()) {
      wakeOne(now);
    }
    int lacking =
        Math.max(wanted - count(Worker.State.COMING) - sleepers.size(), least - alive.size())
            - starting;
    requested = now < noStartsBefore ? 0 : Math.max(0, Math.min(lacking, most() - threads()));
    if (requested > 0 && starting == 0 && !hostAsked) {
      effects.call(host::startWorkers);
      hostAsked = true;
    }
  }

  /** Returns false if none sleeps. */
  boolean wakeOne(long now) {
    if (sleepers.isEmpty()) {
      return false;
    }
    effects.call(sleepers.element().wake);
    move(sleepers.pop(), Worker.State.COMING, now);
    return true;
  }

  boolean beginStart() {
    hostAsked = false;
    if (requested == 0 || starting >= mostStarting) {
      return false;
    }
    requested--;
    starting++;
    return true;
  }

  void started(Worker worker, long now) {
    starting--;
    failedStarts = 0;
    alive.add(worker);
    counts[worker.state.ordinal()]++;
    sleep(worker, now);
    report(
        PoolEvent.Kind.GREW,
        alive.size() <= min ? "below minWorkers" : "tasks outnumber free workers");
  }

  void startFailed(String cause, long now) {
    starting--;
    noStartsBefore = JobSpec.after(now, Backoff.millis(++failedStarts, 50, 5_000, 0));
    report(PoolEvent.Kind.START_FAILED, "a worker could not be started: " + cause);
  }

  void assign(Worker worker, Job job, long now) {
    move(worker, Worker.State.BUSY, now);
    worker.job = job;
  }

  /** Takes the worker's job, if it has one. It will ask for the next by itself. */
  void release(Worker worker, long now) {
    move(worker, Worker.State.AWAY, now);
    worker.job = null;
  }

  void sleep(Worker worker, long now) {
    sleepers.push(worker);
    move(worker, Worker.State.ASLEEP, now);
    retireOverMax();
  }

  /** Makes up for calls to workers and to the host that an Error may have swallowed. */
  void tick(long now) {
    hostAsked = false;
    if (count(Worker.State.COMING) + count(Worker.State.AWAY) == 0) {
      return;
    }
    for (Worker worker : alive) {
      if (worker.state == Worker.State.COMING && now - worker.since >= PATIENCE) {
        move(worker, Worker.State.AWAY, now);
      } else if (worker.state == Worker.State.AWAY && now - worker.since >= SECONDS.toNanos(1)) {
        worker.since = now;
        effects.call(worker.wake);
      }
    }
  }

  private void retireOverMax() {
    retire(most(), Long.MAX_VALUE, "above maxWorkers");
  }

  /** Retires those asleep since that time or longer, while more than {@code keep} are alive. */
  void retire(int keep, long asleepSince, String reason) {
    while (alive.size() > keep && !sleepers.isEmpty() && sleepers.getLast().since <= asleepSince) {
      effects.call(sleepers.getLast()::retire);
      Worker worker = sleepers.removeLast();
      alive.remove(worker);
      move(worker, Worker.State.RETIRING, worker.since);
      report(PoolEvent.Kind.SHRANK, reason);
    }
  }

  void ended() {
    counts[Worker.State.RETIRING.ordinal()]--;
  }

  private void report(PoolEvent.Kind kind, String reason) {
    effects.report(kind, reason, Map.of("workers", alive.size()));
  }
}
