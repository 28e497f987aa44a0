package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A pool's operations as single-threaded steps. {@link PoolCore} runs each under its lock, between
 * {@link #advance} and {@link #rebalance}.
 */
final class PoolState {
  /** The longest between two ticks, and so how late a retirement or a stuck report can be. */
  private static final long HOUSEKEEPING = MILLISECONDS.toNanos(250);

  /** How long closing waits for interrupted bodies before it leaves their threads behind. */
  private static final long CLOSE_GRACE = MILLISECONDS.toNanos(500);

  private enum Phase {
    NEW,
    OPEN,
    DRAINING,
    STOPPING,
    STOPPED
  }

  final Effects effects = new Effects();

  final Lifecycle jobs;
  final WorkQueue queue;
  final Crew crew;
  final Regulator regulator;
  final Tally tally;

  final Pace pace;
  private final PoolOptions options;
  private final Host host;
  private final Inbox inbox;
  private final int capacity;
  private final long idleTimeout;
  private final List<Runnable> hungryLoaders = new ArrayList<>();
  private Phase phase = Phase.NEW;
  private long phaseEndsAt = Controls.NEVER;
  private long tickedAt;

  long now;
  long nextTickAt = Controls.NEVER;
  boolean paused;

  PoolState(
      PoolOptions options, String node, int cores, DoubleSupplier jitter, Host host, Inbox inbox) {
    this.inbox = inbox;
    this.options = options;
    this.host = host;
    capacity = options.getQueueCapacity();
    idleTimeout = MILLISECONDS.toNanos(options.getIdleTimeoutMs());
    jobs = new Lifecycle(host, effects, jitter);
    queue = jobs.queue;
    pace = new Pace(cores);
    crew = new Crew(host, effects, cores, options.getMinWorkers(), options.getMaxWorkers());
    regulator = new Regulator(options, cores, crew, host, effects);
    tally = new Tally(options.getName(), node);
  }

  /**
   * Timers fire before every step, so a job past its deadline never starts, however late the tick.
   */
  void advance(long clock) {
    now = Math.max(now, clock);
    jobs.fireTimers(now);
  }

  /**
   * Draws the consequences of a step: workers to wake or start, loaders to feed, the next tick.
   *
   * @return what to do once the step's outcomes are told
   */
  @Nullable Runnable rebalance() {
    if (phase == Phase.NEW) {
      return null;
    }
    Runnable afterwards = phase == Phase.OPEN ? null : proceedWithClose();
    if (inbox.isOpen() && !needsNoMoreWorkers()) {
      collectInbox();
    }
    int runnable = runnable();
    crew.summon(
        pace.toWake(Math.min(runnable, free()), crew.busy()),
        phase == Phase.OPEN ? Math.max(crew.min, regulator.standby()) : 0,
        now);
    if (!inbox.isOpen() && needsNoMoreWorkers()) {
      renewInbox();
    }
    if (!hungryLoaders.isEmpty() && roomToLoad(false) > 0) {
      hungryLoaders.forEach(effects::call);
      hungryLoaders.clear();
    }
    long due =
        Math.min(
            Math.min(
                tickedAt + (pace.isBetting() ? Pace.RECHECK : Math.min(HOUSEKEEPING, idleTimeout)),
                phaseEndsAt),
            Math.min(
                Math.min(jobs.timers.firstDueAt(), queue.nextLaneReopensAt(now)),
                regulator.nextTickAt(demand(runnable))));
    if (due < nextTickAt && phase != Phase.STOPPED) {
      nextTickAt = due;
      effects.call(host::rearmTimer);
    }
    return afterwards;
  }

  /** Whether one more plain job would change nothing before the next tick, which is near. */
  private boolean needsNoMoreWorkers() {
    return pace.isBetting() && phase == Phase.OPEN && crew.awake() >= pace.awake();
  }

  /**
   * While the inbox is open, ticks and sampled jobs keep {@code now} close enough for all but a
   * near timer.
   */
  boolean isClockFresh() {
    return inbox.isOpen() && jobs.timers.firstDueAt() - now > HOUSEKEEPING;
  }

  /** Whether swapping these two jobs left nothing for {@link #rebalance} to do. */
  boolean isRoutine(Job finished, Job next) {
    return inbox.isOpen()
        && finished.controls == null
        && next.controls == null
        && hungryLoaders.isEmpty()
        && needsNoMoreWorkers();
  }

  /** Leaves it shut, so that the queue holds every accepted job until the end of the step. */
  void collectInbox() {
    inbox.collect(jobs, now, 0);
  }

  private void renewInbox() {
    inbox.collect(jobs, now, Math.max(0, capacity - queue.size()));
  }

  void open() {
    if (phase == Phase.NEW) {
      phase = Phase.OPEN;
    }
  }

  boolean isOpen() {
    return phase == Phase.OPEN;
  }

  /** Accepts the job, or returns why not. */
  @Nullable PoolException admit(Job job) {
    if (phase != Phase.OPEN) {
      return new PoolException(
          PoolException.Reason.CLOSED,
          "pool '" + options.getName() + (phase == Phase.NEW ? "' is not started" : "' is closed"));
    }
    TaskStatus known =
        job.controls != null && job.controls.idGiven && !job.isStored()
            ? jobs.status(job.id(), now)
            : null;
    if (known != null) {
      return jobs.join(job, known);
    }
    if (queue.size() >= capacity && queued() >= capacity) {
      boolean runnable = !paused && queue.wouldBeRunnable(job, now);
      if (!runnable || runnable() >= free()) {
        if (runnable) {
          regulator.refused();
        }
        return new PoolException(
            PoolException.Reason.QUEUE_FULL,
            "pool '" + options.getName() + "' is full: queueCapacity is " + capacity);
      }
    }
    jobs.accept(job, now);
    return null;
  }

  /** Gives the worker the next job, or puts it to sleep. */
  @Nullable Job take(Worker worker) {
    if (!queue.hasPlainJob() && inbox.isOpen()) {
      renewInbox();
    }
    boolean enough = crew.busy() >= Math.min(regulator.limit(), pace.awake()) || crew.isOverMax();
    Job job = paused || enough ? null : queue.next(now);
    if (job == null) {
      crew.sleep(worker, now);
      return null;
    }
    worker.waitedNanos = Math.max(0, now - job.since);
    tally.waits.add(worker.waitedNanos);
    crew.assign(worker, job, now);
    jobs.start(job, worker, now);
    regulator.started(worker, now);
    return job;
  }

  void finish(Worker worker, @Nullable Object result, @Nullable Throwable failure) {
    Job job = requireNonNull(worker.job);
    long run = now - worker.since;
    worker.ranNanos = run;
    tally.runs.add(run);
    if (worker.sampledNanos >= 0) {
      pace.sample(worker.sampledNanos);
      worker.sampledNanos = -1;
    }
    regulator.finished(worker, failure == null && !job.aborted, now);
    crew.release(worker);
    jobs.finish(job, run, failure == null ? result : null, failure, now);
  }

  boolean cancel(Job handle, boolean evenIfRunning, String message) {
    Job job =
        handle.controls != null && handle.controls.joined != null ? handle.controls.joined : handle;
    boolean running = job.state() == Job.State.RUNNING;
    if (job.settled || job.state() == Job.State.NEW || (running && !evenIfRunning)) {
      return false;
    }
    jobs.end(
        job, running ? workerOf(job) : null, PoolException.Reason.CANCELLED, message, false, now);
    return true;
  }

  void handBack(Job job, boolean evenIfRunning) {
    Worker worker = requireNonNull(job.controls).worker;
    if (!job.settled && job.state() != Job.State.NEW && (worker == null || evenIfRunning)) {
      jobs.end(job, worker, PoolException.Reason.CLOSED, "handed back", true, now);
    }
  }

  private Worker workerOf(Job job) {
    return job.controls != null
        ? requireNonNull(job.controls.worker)
        : crew.busyWorkers().stream().filter(worker -> worker.job == job).findAny().orElseThrow();
  }

  List<Job> dropWaiting(PoolException.Reason reason, String message) {
    List<Job> waiting = queue.allJobs();
    waiting.forEach(job -> jobs.end(job, null, reason, message, true, now));
    return waiting;
  }

  /** How many jobs a loader should add: none until the queue is down to a quarter, unless asked. */
  int roomToLoad(boolean topUp) {
    if (phase != Phase.OPEN) {
      return 0;
    } else if (capacity == 0) {
      return paused ? 0 : Math.max(0, Math.min(options.getLoadSize(), free() - queue.size()));
    }
    int target = Math.min(options.getLoadSize(), capacity);
    int queued = queued();
    return topUp || queued <= target / 4 ? Math.max(0, target - queued) : 0;
  }

  void whenHungry(Runnable loader) {
    if (!hungryLoaders.contains(loader)) {
      hungryLoaders.add(loader);
    }
  }

  void tick(Census census) {
    tickedAt = now;
    nextTickAt = Controls.NEVER;
    List<Worker> busy = crew.busyWorkers();
    pace.tick(busy, now);
    regulator.tick(busy, demand(runnable()), census, now);
    crew.retire(crew.min, now - idleTimeout, "idle for idleTimeoutMs");
    jobs.ledger.forgetExpired(now);
    if (phase == Phase.DRAINING) {
      dropWhatCannotStart();
    }
  }

  void close() {
    if (phase == Phase.NEW || phase == Phase.OPEN) {
      phase = Phase.DRAINING;
      phaseEndsAt = now + MILLISECONDS.toNanos(options.getDrainTimeoutMs());
      paused = false;
      queue.allJobs().stream().filter(Job::isStored).forEach(job -> handBack(job, false));
      dropWhatCannotStart();
    }
  }

  /** Waiting out the drain for a job that is not due within it would help nobody. */
  private void dropWhatCannotStart() {
    for (Job job : queue.delayedJobs()) {
      if (requireNonNull(job.controls).notBefore >= phaseEndsAt) {
        jobs.end(
            job,
            null,
            PoolException.Reason.CLOSED,
            "the pool closes before the task is due",
            true,
            now);
      }
    }
  }

  /** Ends the drain now, and returns the jobs that were waiting. */
  List<Job> abortDrain() {
    phaseEndsAt = phase == Phase.DRAINING ? now : phaseEndsAt;
    List<Job> waiting =
        dropWaiting(PoolException.Reason.CLOSED, "the pool closed before the task could run");
    for (Worker worker : crew.busyWorkers()) {
      Job job = requireNonNull(worker.job);
      if (!job.settled) {
        jobs.end(
            job,
            worker,
            PoolException.Reason.CLOSED,
            "the pool closed before the task finished",
            false,
            now);
      }
    }
    return waiting;
  }

  private @Nullable Runnable proceedWithClose() {
    boolean drained =
        phase == Phase.DRAINING && (now >= phaseEndsAt || queue.size() + crew.busy() == 0);
    if (drained) {
      abortDrain();
      phase = Phase.STOPPING;
      phaseEndsAt = now + CLOSE_GRACE;
    }
    if (phase != Phase.DRAINING) {
      crew.retire(0, Long.MAX_VALUE, "the pool is closed");
    }
    if (phase != Phase.STOPPING || crew.threads() > (now >= phaseEndsAt ? crew.busy() : 0)) {
      return drained ? host::drained : null;
    }
    phase = Phase.STOPPED;
    List<Supplier<RunningTask>> left =
        crew.busyWorkers().stream().map(worker -> worker.describe(now, true)).toList();
    return () -> {
      if (drained) {
        host.drained();
      }
      host.stopped(left.stream().map(Supplier::get).toList());
    };
  }

  PoolStats stats() {
    PoolStats.State state =
        switch (phase) {
          case NEW -> PoolStats.State.NEW;
          case OPEN -> paused ? PoolStats.State.PAUSED : PoolStats.State.RUNNING;
          case DRAINING -> PoolStats.State.DRAINING;
          case STOPPING, STOPPED -> PoolStats.State.CLOSED;
        };
    return tally.snapshot(state, jobs, crew, regulator, queue.size() - queued(), now);
  }

  /** The jobs that really wait: those that a worker is on its way to do not count. */
  int queued() {
    return queue.size() - Math.min(runnable(), free());
  }

  /**
   * A store's backlog arrives a few jobs at a time, which the sizer must not take for a short
   * queue.
   */
  private int demand(int runnable) {
    return !paused && phase == Phase.OPEN && queue.isBacklogged(now)
        ? runnable + crew.max
        : runnable;
  }

  /** How many more jobs of this lane would start at once; -1 if none will until further notice. */
  int spare(Lane lane) {
    return paused || phase != Phase.OPEN
        ? -1
        : Math.max(0, Math.min(free() - runnable(), lane.spareAllowance(now)));
  }

  private int runnable() {
    return paused ? 0 : queue.runnable(now);
  }

  private int free() {
    return Math.max(0, Math.min(regulator.limit() - crew.busy(), crew.obtainable(now)));
  }
}
