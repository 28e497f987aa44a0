package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.Sizing;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.api.internal.Guard;
import dev.tidepool.api.internal.PoolEvent;
import dev.tidepool.sizing.Limiter;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A pool without threads or timers of its own, safe on any thread.
 *
 * <p>One lock owns all state. Each operation is one step under it, which ends with {@link
 * #rebalance} drawing the consequences. Whatever calls out, to user code or the {@link Host}, is
 * collected in {@link Effects} and done after the lock. Timers fire only in a tick or a worker's
 * step, which no listener can begin, so expiring deadlines cannot make steps nest. Two invariants
 * hold after every step:
 *
 * <ol>
 *   <li>Workers never exceed the maximum: see {@link WorkerSet}. When it is lowered, those above it
 *       leave as their jobs finish.
 *   <li>Every accepted job gets exactly one outcome: see {@link Lifecycle}. None is stranded, since
 *       every step ends by summoning a worker for each job that could run.
 * </ol>
 */
public final class Scheduler {
  /** What the scheduler takes from its machine, and a test replaces. */
  public record Machine(
      int cores, LongSupplier steadyNanos, LongSupplier epochNanos, DoubleSupplier jitter) {}

  final LongSupplier clock;
  final WorkQueue queue;
  final WorkerSet workers;
  final Lifecycle jobs;

  private final ReentrantLock lock = new ReentrantLock();
  private final PoolOptions options;
  private final Machine machine;
  private final Host host;
  private final Effects effects;
  private final Statistics statistics;
  private final Admission admission;
  private final Monitor monitor;
  private final Shutdown shutdown;
  private final long idleTimeout;
  private final List<Lane> lanes = new ArrayList<>();
  private final Lane defaultLane;

  private long now;
  private long tickedAt;
  private long nextTickAt = Heap.NEVER;

  /** Nothing is accepted before {@link #open()}. */
  public Scheduler(PoolOptions options, String node, Machine machine, Host host) {
    this.options = options;
    this.machine = machine;
    this.host = host;
    LongSupplier steady = machine.steadyNanos;
    long origin = steady.getAsLong();
    clock = () -> steady.getAsLong() - origin;
    idleTimeout = MILLISECONDS.toNanos(options.getIdleTimeoutMs());
    effects = new Effects(host, () -> run(() -> {}));
    workers = new WorkerSet(host, effects, machine.cores);
    workers.setBounds(options.getMinWorkers(), options.getMaxWorkers());
    queue = new WorkQueue(workers);
    statistics = new Statistics(options.getName(), node, queue, workers);
    jobs = new Lifecycle(queue, statistics, host, effects, machine.jitter);
    admission = new Admission(options, clock, queue, workers, jobs);
    monitor = new Monitor(options, machine.cores, queue, workers, host, effects);
    shutdown = new Shutdown(options, queue, workers, jobs, host, effects);
    defaultLane = newLane(Lane.DEFAULT);
  }

  public void open() {
    run(shutdown::open);
  }

  /** Whether it accepts jobs. */
  public boolean isAccepting() {
    return shutdown.isAccepting();
  }

  /** Whether it or its application has begun to stop. */
  public boolean isDraining() {
    return !shutdown.isOpen() && !shutdown.isNew();
  }

  public Lane defaultLane() {
    return defaultLane;
  }

  public Lane addLane(String type) {
    return step(
        () -> {
          queue.shares.hasNamedTypes = true;
          return newLane(type);
        });
  }

  private Lane newLane(String type) {
    Limiter limiter =
        new Limiter(
            machine.cores, options.getSizing() == Sizing.ADAPTIVE, workers.min(), workers.max());
    Lane lane = new Lane(this, type, lanes.size(), limiter);
    statistics.note(lane, now);
    lanes.add(lane);
    return lane;
  }

  /** Sets the lane's cap and rate limit. */
  public void configure(Lane lane, TypeOptions type) {
    run(
        () -> {
          lane.configure(type);
          applyBounds(lane);
        });
  }

  /**
   * Accepts the job, or returns why not. A refusal is counted, unless a source or store will offer
   * the job again.
   */
  public @Nullable PoolException submit(Job job) {
    boolean fed = job.spec.prefetch() != null;
    Worker.noteSubmission(job);
    if (!fed && admission.inbox.offer(job)) {
      return null;
    }
    enter();
    try {
      admission.collect(false, now);
      boolean welcome = fed ? shutdown.isOpen() : shutdown.isAccepting();
      PoolException refusal = welcome ? admission.admit(job, now) : shutdown.refusal();
      if (refusal != null && !fed) {
        job.spec.lane().statistics.rejected++;
        queue.refresh(job.spec.lane(), now);
        countRefusal(requireNonNull(refusal.getMessage()), Map.of("type", job.type()));
      }
      return refusal;
    } finally {
      leave();
    }
  }

  /** Counts and reports a submission that never became a job. */
  public void reject(String reason) {
    run(() -> countRefusal(reason, Map.of()));
  }

  private void countRefusal(String reason, Map<String, Object> details) {
    statistics.rejected++;
    effects.report(PoolEvent.Kind.REJECTED, reason, details);
  }

  /**
   * A worker's step: ends the job that it ran, if any, and leaves it with the next, asleep, or due
   * to ask again.
   */
  void next(Worker worker, boolean leaving) {
    enter(worker.job != null && worker.sampled < 0);
    try {
      // So a job past its deadline does not start, even if the tick is late.
      jobs.fireTimers(now);
      if (worker.job != null) {
        finish(worker, worker.job);
      } else if (worker.state != Worker.State.COMING && worker.state != Worker.State.AWAY) {
        worker.dismissed = true;
        return;
      }
      Job job = workers.mayStartJob() ? pick() : null;
      if (job == null) {
        workers.sleep(worker, now);
        worker.dismissed = true;
      } else if (leaving || effects.mayBlock()) {
        // A job's clock starts when it is assigned, so it must not wait behind a user's callback.
        workers.release(worker, now);
      } else {
        if (job.spec.timeoutMs() > 0) {
          readClock();
        }
        workers.assign(worker, job, now);
        worker.due = job;
        worker.activity = Worker.Activity.BLOCKED;
        monitor.started(now);
        jobs.start(job, worker, now);
      }
    } finally {
      leave();
    }
  }

  private void finish(Worker worker, Job job) {
    Object result = worker.result;
    Throwable failure = worker.failure;
    worker.result = null;
    worker.failure = null;
    worker.finished = job;
    worker.ran = now - worker.since;
    if (worker.sampled >= 0) {
      workers.throttle.sample(worker.sampled);
      worker.sampled = -1;
    }
    statistics.finished(worker.ran);
    monitor.finished(worker, now);
    workers.release(worker, now);
    jobs.finish(job, worker, result, failure, now);
  }

  private @Nullable Job pick() {
    if (admission.isInboxOpen() && !queue.hasOrdinaryJob()) {
      admission.collect(true, readClock());
      jobs.fireTimers(now);
    }
    while (true) {
      queue.shareWorkers(now);
      Job job = queue.next(now);
      if (job == null || !Deadlines.isTooLate(job, now)) {
        return job;
      }
      job.spec.lane().shed(now);
      jobs.fail(
          job,
          PoolException.Reason.DEADLINE,
          "not started, since too little of deadlineMs (" + job.spec.deadlineMs() + ") was left",
          now);
    }
  }

  String name(Job job) {
    // Naming tells nothing about the order of jobs, so the inbox may stay open.
    enter();
    try {
      return jobs.index.name(job, now);
    } finally {
      leave();
    }
  }

  boolean cancel(Job job, boolean evenIfRunning) {
    return step(
        () ->
            cancelIfOpen(
                job.state == Job.State.JOINED ? jobs.index.find(job.id) : job, evenIfRunning));
  }

  /** Also finds a stored job while it runs. */
  public boolean cancel(String id) {
    return step(
        () -> {
          Job job = jobs.index.find(id);
          for (Worker worker : workers.all()) {
            job = job == null && worker.job != null && id.equals(worker.job.id) ? worker.job : job;
          }
          return cancelIfOpen(job, true);
        });
  }

  private boolean cancelIfOpen(@Nullable Job job, boolean evenIfRunning) {
    if (job == null || !canEnd(job, evenIfRunning)) {
      return false;
    }
    jobs.fail(job, PoolException.Reason.CANCELLED, "the task was cancelled", now);
    return true;
  }

  void stopWaiting(Job job) {
    run(() -> jobs.index.release(job, "its sender has left"));
  }

  void handBack(Job job, boolean evenIfRunning) {
    run(
        () -> {
          if (canEnd(job, evenIfRunning)) {
            jobs.giveBack(job, PoolException.Reason.CLOSED, "handed back", now);
          }
        });
  }

  private static boolean canEnd(Job job, boolean evenIfRunning) {
    return !job.isSettled() && job.state != Job.State.NEW && (evenIfRunning || job.worker == null);
  }

  public Optional<TaskStatus> status(String id) {
    return step(() -> Optional.ofNullable(jobs.index.status(id, now)));
  }

  /** Cancels and returns the job that would start next, limits aside. */
  public Optional<Job> removeNext() {
    return step(
        () ->
            Optional.ofNullable(queue.next(now))
                .or(
                    () ->
                        queue.usedLanes.stream()
                            .filter(lane -> lane.ready() > 0)
                            .findFirst()
                            .map(Lane::mostUrgent))
                .filter(job -> cancelIfOpen(job, false)));
  }

  /** Cancels one waiting job with this very body. */
  @SuppressWarnings("ReferenceEquality") // equals() would be user code under the lock.
  public boolean removeByBody(Object body) {
    return step(
        () ->
            cancelIfOpen(
                queue.allJobs().stream().filter(job -> job.body() == body).findFirst().orElse(null),
                false));
  }

  /** Drops every waiting job, and returns how many. */
  public int clear() {
    return step(
        () -> {
          List<Job> waiting = queue.allJobs();
          waiting.forEach(
              job ->
                  jobs.giveBack(job, PoolException.Reason.CANCELLED, "the queue was cleared", now));
          return waiting.size();
        });
  }

  public int queued() {
    return step(() -> admission.queued(now));
  }

  /**
   * How many jobs a source or a store should bring now, so as to have {@code depth} of them
   * waiting. That is none while it has more than {@code lowMark}; it is then called once there is
   * room, or loading has stopped.
   */
  public int room(Prefetch prefetch, int depth, int lowMark) {
    return step(
        () -> {
          prefetch.depth = depth;
          prefetch.lowMark = lowMark;
          int room = shutdown.isOpen() ? admission.room(prefetch, now) : 0;
          if (room == 0 && !isDraining()) {
            admission.arm(prefetch);
          }
          return room;
        });
  }

  public void setStored(PoolStats.Stored stored) {
    run(() -> statistics.setStored(stored, lanes, now));
  }

  /** Changes both bounds in one step; null keeps one. A bad pair throws and changes nothing. */
  public void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    run(
        () -> {
          PoolOptions bounds =
              new PoolOptions(
                  new JsonObject()
                      .put("minWorkers", requireNonNullElse(minWorkers, workers.min()))
                      .put("maxWorkers", requireNonNullElse(maxWorkers, workers.max())));
          workers.setBounds(bounds.getMinWorkers(), bounds.getMaxWorkers());
          for (Lane lane : lanes) {
            int before = lane.limiter.limit();
            lane.setBounds(workers.min(), workers.max());
            if (lane.limiter.limit() != before && (lane == defaultLane || lane.statistics.used)) {
              monitor.announce(lane, "resized to " + workers.min() + ".." + workers.max(), now);
            }
            applyBounds(lane);
          }
        });
  }

  private void applyBounds(Lane lane) {
    lane.setBounds(workers.min(), workers.max());
    lane.statistics.announced = lane.limiter.decision();
    statistics.note(lane, now);
    if (lane.statistics.used) {
      queue.refresh(lane, now);
    }
  }

  /** A pool that is stopping cannot be paused. */
  public void setPaused(boolean paused) {
    run(() -> workers.paused = paused && shutdown.isOpen());
  }

  public void setPaused(Lane lane, boolean paused) {
    run(() -> queue.setPaused(lane, paused && !isDraining(), now));
  }

  public boolean isPaused() {
    return step(() -> workers.paused);
  }

  /**
   * The application is going down: stops loading and starts the deadline, but goes on accepting.
   */
  public void stop() {
    run(() -> shutdown.stop(now));
  }

  /**
   * Calls {@code then} once the chosen ones of the present jobs are over, within the drain's time.
   */
  public void await(Predicate<Job> chosen, Runnable then) {
    run(() -> shutdown.await(chosen, then, now));
  }

  /**
   * Stops admission and starts the drain, which without a deadline lasts until all jobs are done.
   */
  public void close(boolean withDeadline) {
    run(() -> shutdown.close(withDeadline, now));
  }

  /** Closes without a drain, and returns the jobs that this ended. */
  public List<Job> closeNow() {
    return step(() -> shutdown.closeNow(now));
  }

  /** How much of the drain's time is unused. */
  public long drainNanosLeft() {
    return step(() -> shutdown.timeLeft(now));
  }

  /** If true, start a worker and then call {@link #workerStarted} or {@link #workerFailed}. */
  public boolean beginWorkerStart() {
    return step(workers::beginStart);
  }

  public void workerStarted(Worker worker) {
    run(() -> workers.started(worker, now));
  }

  public void workerFailed(String cause) {
    run(() -> workers.startFailed(cause, now));
  }

  public void workerEnded() {
    run(workers::ended);
  }

  /** Whether no worker is being started or ended. */
  public boolean areWorkersSettled() {
    return step(workers::isSettled);
  }

  /**
   * Moves the limits and retires sleepers.
   *
   * @param census sets each busy worker's activity; called if that is needed, and not under the
   *     lock
   */
  public void tick(Runnable census) {
    boolean looks = step(() -> monitor.nextLookAt() <= now);
    if (looks) {
      census.run();
    }
    run(
        () -> {
          tickedAt = now;
          nextTickAt = Heap.NEVER;
          jobs.fireTimers(now);
          workers.tick(now);
          List<Worker> busy = workers.busyWorkers();
          workers.throttle.tick(busy, now);
          if (looks) {
            monitor.look(busy, machine.epochNanos.getAsLong(), now);
          }
          workers.retire(workers.min(), now - idleTimeout, "idle for idleTimeoutMs");
          jobs.index.forgetExpired(now);
          shutdown.tick(now);
        });
  }

  public long nanosUntilTick() {
    return step(() -> nextTickAt - now);
  }

  /** Without types, it costs the same however many there are. */
  public PoolStats stats(boolean withTypes) {
    return step(() ->
            statistics.snapshot(shutdown.state(), admission.queued(now), monitor, withTypes, now))
        .get();
  }

  public PoolStats.Type stats(Lane lane) {
    return step(() -> lane.statistics.snapshot(lane, now));
  }

  /** Closes the interval that rates and times cover. */
  public void endInterval() {
    run(() -> statistics.endInterval(now));
  }

  public List<RunningTask> running() {
    return step(
            () ->
                workers.busyWorkers().stream()
                    .map(worker -> worker.describe(now, worker.stuck))
                    .toList())
        .stream()
        .map(Supplier::get)
        .toList();
  }

  private void run(Runnable operation) {
    step(
        () -> {
          operation.run();
          return true;
        });
  }

  /** The time of the present step. */
  long now() {
    return now;
  }

  <T> T step(Supplier<T> operation) {
    enter();
    try {
      admission.collect(false, now);
      return operation.get();
    } finally {
      leave();
    }
  }

  private void enter() {
    enter(false);
  }

  /**
   * Takes the lock for a step.
   *
   * @param mayKeepTime whether the last step's time will do while the pool ticks every millisecond
   */
  @SuppressWarnings("LockNotBeforeTry") // Every caller follows it with try and leave().
  private void enter(boolean mayKeepTime) {
    lock.lock();
    try {
      if (!mayKeepTime
          || !workers.throttle.isHoldingBack()
          || jobs.timers.firstAt() - now < WakeThrottle.ROUGH) {
        readClock();
      }
      queue.openPacedLanes(now);
    } catch (Throwable error) {
      effects.unlockAndRun(lock);
      throw error;
    }
  }

  private long readClock() {
    now = Math.max(now, clock.getAsLong());
    return now;
  }

  private void leave() {
    try {
      if (!shutdown.isNew()) {
        rebalance();
      }
    } catch (Throwable error) {
      // The step itself is done, so its caller must hear that. The next step rebalances again.
      Guard.log(error);
    }
    effects.unlockAndRun(lock);
  }

  /**
   * Draws the consequences of a step: workers to wake or start, prefetches to call, the next tick.
   */
  private void rebalance() {
    if (admission.isInboxOpen() && !mayPassLock()) {
      admission.collect(false, readClock());
    }
    shutdown.proceed(now);
    queue.shareWorkers(now);
    workers.summon(
        queue.runnable(),
        shutdown.isAccepting() ? Math.max(workers.min(), monitor.standby()) : 0,
        now);
    if (!admission.isInboxOpen() && mayPassLock()) {
      admission.collect(true, now);
    }
    admission.callPrefetches(shutdown.isOpen(), effects, now);

    long period =
        queue.runnable() > 0 && !workers.paused
            ? Math.min(idleTimeout, WorkerSet.PATIENCE)
            : idleTimeout;
    long due = tickedAt + (workers.throttle.isHoldingBack() ? WakeThrottle.RECHECK : period);
    due = Math.min(due, Math.min(jobs.timers.firstAt(), queue.nextOpeningAt()));
    due = Math.min(due, Math.min(monitor.nextLookAt(), shutdown.nextTickAt(tickedAt)));
    if (due < nextTickAt && !shutdown.hasEnded()) {
      effects.call(host::rearmTimer);
      nextTickAt = due;
    }
  }

  /**
   * Whether a new job could be accepted unseen: it could not be refused, and would wake no worker.
   */
  private boolean mayPassLock() {
    return workers.hasEnoughAwake() && shutdown.isOpen() && !queue.hasHeldLane();
  }
}
