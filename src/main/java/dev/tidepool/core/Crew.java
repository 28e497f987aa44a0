package dev.tidepool.core;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The workers' states, and the one place that decides between waking a worker and starting one.
 * Owned by the pool's lock.
 *
 * <pre>
 * requested ─► starting ─► asleep ─► waking ─► busy
 *                           │  ▲────────┴───────┘
 *                           └─► retiring ─► ended
 * </pre>
 *
 * A worker counts toward the maximum from its request until its thread has ended.
 */
final class Crew {
  private final Host host;
  private final Effects effects;

  /** More at once would start no sooner, and could not be called off. */
  private final int mostStarting;

  /** Asleep, waking or busy. */
  private final Set<Worker> alive = new LinkedHashSet<>();

  /** The latest to sleep is woken first, so under a trickle the others reach their idle timeout. */
  private final Deque<Worker> sleepers = new ArrayDeque<>();

  private int requested;
  private int starting;
  private int waking;
  private int busy;
  private int retiring;
  private boolean hostAsked;
  private int failedStarts;
  private long noStartsBefore;

  int min;
  int max;

  Crew(Host host, Effects effects, int cores, int min, int max) {
    mostStarting = 2 * cores;
    this.host = host;
    this.effects = effects;
    this.min = min;
    this.max = max;
  }

  int busy() {
    return busy;
  }

  int awake() {
    return busy + waking;
  }

  /** Whether none is being started or ended. */
  boolean isSettled() {
    return requested + starting + retiring == 0;
  }

  /** Those that run or are about to. */
  int size() {
    return alive.size() + starting + requested;
  }

  /** Those that have a thread, or are being given one. */
  int threads() {
    return alive.size() + starting + retiring;
  }

  /** How many more jobs could get a worker without waiting for a running one to finish. */
  int obtainable(long now) {
    return (now < noStartsBefore ? alive.size() : max) - busy;
  }

  List<Worker> busyWorkers() {
    List<Worker> workers = new ArrayList<>(busy);
    for (Worker worker : alive) {
      if (worker.job != null) {
        workers.add(worker);
      }
    }
    return workers;
  }

  /** Sees that this many workers are on their way to the queue, and that {@code least} exist. */
  void summon(int wanted, int least, long now) {
    while (waking < wanted && !sleepers.isEmpty()) {
      waking++;
      effects.call(sleepers.pop()::wake);
    }
    int lacking = Math.max(wanted - waking, least - alive.size()) - starting;
    requested = now < noStartsBefore ? 0 : Math.max(0, Math.min(lacking, max - threads()));
    if (requested > 0 && starting == 0 && !hostAsked) {
      hostAsked = true;
      effects.call(host::startWorkers);
    }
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
    report(
        PoolEvent.Kind.GREW,
        alive.size() <= min ? "below minWorkers" : "tasks outnumber free workers");
    sleep(worker, now);
  }

  void startFailed(String cause, long now) {
    starting--;
    noStartsBefore = Controls.after(now, Backoff.millis(++failedStarts, 50, 5_000, 0));
    report(PoolEvent.Kind.START_FAILED, "a worker could not be started: " + cause);
  }

  void arrived() {
    waking--;
  }

  void assign(Worker worker, Job job, long now) {
    busy++;
    worker.job = job;
    worker.since = now;
  }

  void release(Worker worker) {
    busy--;
    worker.job = null;
  }

  /** Whether a lowered maximum leaves too many. */
  boolean isOverMax() {
    return alive.size() > max;
  }

  void sleep(Worker worker, long now) {
    worker.since = now;
    sleepers.push(worker);
    retireOverMax();
  }

  void retireOverMax() {
    retire(max, Long.MAX_VALUE, "above maxWorkers");
  }

  /** Retires those asleep since that time or longer, while more than {@code keep} are alive. */
  void retire(int keep, long asleepSince, String reason) {
    while (alive.size() > keep && !sleepers.isEmpty() && sleepers.getLast().since <= asleepSince) {
      Worker worker = sleepers.removeLast();
      alive.remove(worker);
      retiring++;
      effects.call(worker::retire);
      report(PoolEvent.Kind.SHRANK, reason);
    }
  }

  void ended() {
    retiring--;
  }

  private void report(PoolEvent.Kind kind, String reason) {
    int workers = alive.size();
    effects.call(() -> host.report(new PoolEvent(kind, reason, Map.of("workers", workers))));
  }
}
