package dev.tidepool.core;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The pool's phases, and the one deadline by which it ends.
 *
 * <pre>
 * NEW ─► OPEN ─► STOPPING ─► DRAINING ─► ENDING ─► ENDED
 *          └────────────────────▲
 * </pre>
 *
 * STOPPING is for an application that is going down: nothing more is loaded, but its requests may
 * still need the pool. DRAINING accepts nothing and finishes what it has. ENDING waits for threads.
 */
final class Shutdown {
  private enum Phase {
    NEW,
    OPEN,
    STOPPING,
    DRAINING,
    ENDING,
    ENDED
  }

  /** What verticles get for their last tasks, if the earlier ones took all the time there was. */
  private static final long LAST_CALL = SECONDS.toNanos(1);

  /** How long interrupted bodies may take to return before their threads are left behind. */
  private static final long GRACE = MILLISECONDS.toNanos(500);

  /** The same for threads that are already ending; there may be tens of thousands. */
  private static final long LONGEST_ENDING = SECONDS.toNanos(10);

  private static final long POLL = MILLISECONDS.toNanos(2);

  /** Someone who waits for these jobs to be over. */
  private record Waiter(Deque<Job> jobs, long until, Runnable then) {}

  private final String pool;
  private final long drainTimeout;
  private final WorkQueue queue;
  private final WorkerSet workers;
  private final Lifecycle jobs;
  private final Lanes lanes;
  private final Host host;
  private final Effects effects;
  private final List<Waiter> waiters = new ArrayList<>();

  /** Also read without the lock. */
  private volatile Phase phase = Phase.NEW;

  /** When the present phase must end. */
  private long deadline = Heap.NEVER;

  private long drainEndsAt = Heap.NEVER;
  private boolean lastCallGiven;
  private boolean terminated;

  Shutdown(
      PoolOptions options,
      WorkQueue queue,
      WorkerSet workers,
      Lifecycle jobs,
      Lanes lanes,
      Host host,
      Effects effects) {
    pool = options.getName();
    drainTimeout = MILLISECONDS.toNanos(options.getDrainTimeoutMs());
    this.queue = queue;
    this.workers = workers;
    this.jobs = jobs;
    this.lanes = lanes;
    this.host = host;
    this.effects = effects;
  }

  boolean isNew() {
    return phase == Phase.NEW;
  }

  /** Whether sources and stores may bring jobs. */
  boolean isOpen() {
    return phase == Phase.OPEN;
  }

  boolean isAccepting() {
    return phase == Phase.OPEN || phase == Phase.STOPPING;
  }

  PoolException refusal() {
    return new PoolException(
        PoolException.Reason.CLOSED,
        "pool '" + pool + (isNew() ? "' is not started" : "' is closed"));
  }

  PoolStats.State state() {
    return switch (phase) {
      case NEW -> PoolStats.State.NEW;
      case OPEN -> workers.paused ? PoolStats.State.PAUSED : PoolStats.State.RUNNING;
      case STOPPING, DRAINING -> PoolStats.State.DRAINING;
      case ENDING, ENDED -> PoolStats.State.CLOSED;
    };
  }

  /** How much of the drain's time is unused. */
  long timeLeft(long now) {
    return Math.max(0, Math.min(drainTimeout, drainEndsAt - now));
  }

  void open() {
    phase = isNew() ? Phase.OPEN : phase;
  }

  void stop(long now) {
    enter(isNew() ? Phase.DRAINING : Phase.STOPPING, now + drainTimeout, now);
  }

  void close(boolean withDeadline, long now) {
    enter(Phase.DRAINING, withDeadline ? now + drainTimeout : Heap.NEVER, now);
  }

  /** Closes without a drain, and returns the jobs that this ended. */
  List<Job> closeNow(long now) {
    List<Job> ended = abortAll(now);
    enter(Phase.DRAINING, now, now);
    return ended;
  }

  /** Neither the phase nor the deadline ever moves back. */
  private void enter(Phase next, long until, long now) {
    if (phase.compareTo(Phase.DRAINING) > 0) {
      return;
    }
    phase = next.compareTo(phase) > 0 ? next : phase;
    deadline = Math.min(deadline, until);
    drainEndsAt = deadline;
    workers.paused = false;
    lanes.all().stream().filter(lane -> lane.paused).forEach(lane -> lanes.applyBounds(lane, null));
    effects.countsTellers = true;
    for (Job job : queue.allJobs()) {
      if (job.spec.isStored()) {
        jobs.giveBack(job, PoolException.Reason.CLOSED, "handed back", now);
      }
    }
    dropWhatIsNotDue(now);
  }

  /**
   * Calls {@code then} once the chosen jobs are over and their outcomes told, or after the drain's
   * time. Jobs that could not start in that time are not waited for.
   */
  void await(Predicate<Job> chosen, Runnable then, long now) {
    long until = Math.min(deadline, now + drainTimeout);
    Deque<Job> awaited = new ArrayDeque<>();
    Stream.concat(
            queue.allJobs().stream()
                .filter(job -> !workers.paused && !job.spec.lane().paused && job.readyAt < until),
            workers.all().stream().flatMap(worker -> Stream.of(worker.job, worker.finished)))
        .filter(job -> job != null && chosen.test(job))
        .forEach(awaited::add);
    awaited.forEach(job -> job.awaited = true);
    waiters.add(new Waiter(awaited, until, then));
  }

  long nextTickAt(long tickedAt) {
    if (phase == Phase.ENDED) {
      return Heap.NEVER;
    }
    // Past its grace, ENDING is checked at every tick.
    long due = phase == Phase.ENDING && deadline <= tickedAt ? Heap.NEVER : deadline;

    return waiters.isEmpty() ? due : Math.min(due, tickedAt + POLL);
  }

  boolean hasEnded() {
    return phase == Phase.ENDED;
  }

  void tick(long now) {
    if (phase == Phase.STOPPING || phase == Phase.DRAINING) {
      dropWhatIsNotDue(now);
    }
  }

  /** Waiting for a job that is not due before the deadline would help nobody. */
  private void dropWhatIsNotDue(long now) {
    for (Job job : queue.delayedJobs()) {
      if (job.readyAt >= deadline) {
        jobs.giveBack(
            job, PoolException.Reason.CLOSED, "the pool closes before the task is due", now);
      }
    }
  }

  /** Goes on as far as the present state allows. Called at the end of every step. */
  void proceed(long now) {
    if (phase.compareTo(Phase.OPEN) > 0) {
      advance(now);
    }
    for (int i = waiters.size() - 1; i >= 0; i--) {
      Waiter waiter = waiters.get(i);
      while (!waiter.jobs.isEmpty()
          && waiter.jobs.element().told
          && waiter.jobs.element().state == Job.State.DONE) {
        waiter.jobs.remove();
      }
      if (waiter.jobs.isEmpty() || now >= waiter.until || phase == Phase.ENDED) {
        effects.callLast(waiter.then);
        waiters.remove(i);
      }
    }
  }

  private void advance(long now) {
    if (phase == Phase.STOPPING && now >= deadline) {
      abortAll(now);
      deadline = lastCallGiven ? now : now + Math.min(LAST_CALL, drainTimeout);
      phase = deadline > now ? Phase.STOPPING : Phase.DRAINING;
      lastCallGiven = true;
    }
    // After the last call, bodies that still ignore the interrupt at its start are not waited for.
    long busy =
        lastCallGiven ? workers.busyJobs().filter(job -> !job.isSettled()).count() : workers.busy();
    if (phase == Phase.DRAINING && (now >= deadline || queue.size() + busy == 0)) {
      abortAll(now);
      phase = Phase.ENDING;
      deadline = now + GRACE;
    }
    if (phase.compareTo(Phase.ENDING) >= 0) {
      workers.retire(0, Long.MAX_VALUE, "the pool is closed");
    }
    if (phase == Phase.ENDING
        && ((workers.threads() == 0 && !effects.isTelling())
            || now >= deadline + (workers.isSettled() ? 0 : LONGEST_ENDING))) {
      List<Supplier<RunningTask>> left =
          workers.busyWorkers().stream().map(worker -> worker.describe(now, true)).toList();
      effects.callLast(() -> host.closed(left.stream().map(Supplier::get).toList()));
      phase = Phase.ENDED;
    }
    if (phase == Phase.ENDED && workers.busy() == 0 && !terminated) {
      effects.callLast(host::terminated);
      terminated = true;
    }
  }

  private List<Job> abortAll(long now) {
    List<Job> ended = queue.allJobs();
    ended.forEach(
        job ->
            jobs.giveBack(
                job,
                PoolException.Reason.CLOSED,
                "the pool closed before the task could run",
                now));
    for (Job job : workers.busyJobs().toList()) {
      if (!job.isSettled()) {
        jobs.giveBack(
            job, PoolException.Reason.CLOSED, "the pool closed before the task finished", now);
        ended.add(job);
      }
      jobs.interruptAfterAll(job, now);
    }
    return ended;
  }
}
