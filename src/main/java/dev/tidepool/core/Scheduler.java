package dev.tidepool.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.tidepool.api.Evidence;
import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TypeOptions;
import dev.tidepool.util.BadInput;
import dev.tidepool.util.Guard;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pool without threads or timers of its own, safe on any thread.
 *
 * <p>One lock owns all state, and each operation is one step under it. Whatever calls out, to user
 * code or the {@link Host}, is collected in {@link Effects} and done after the lock. Timers fire
 * only in a tick or a worker's step, which no listener can begin, so expiring deadlines cannot make
 * steps nest. Two invariants hold after every step:
 *
 * <ol>
 *   <li>Workers never exceed the maximum, but for the few of an {@link ArrivalOrder}: see {@link
 *       WorkerSet}. When it is lowered, those above it leave as their jobs finish.
 *   <li>Every accepted job gets exactly one outcome: see {@link Lifecycle}. None is stranded, since
 *       every step ends by summoning a worker for each job that could run.
 * </ol>
 */
public final class Scheduler {
  /** What the scheduler takes from its machine, and a test replaces. */
  public record Machine(
      int cores, LongSupplier steadyNanos, LongSupplier epochNanos, DoubleSupplier jitter) {}

  /**
   * A worker's step asks about this many sources and stored types, in turn; any other about all.
   */
  private static final int FEW_PREFETCHES = 8;

  final PoolOptions options;
  final String node;
  final LongSupplier clock;
  final Dispatcher dispatcher;
  final WorkQueue queue;
  final WorkerSet workers;
  final Lifecycle jobs;
  final Lanes lanes;
  final Lines lines;
  final Monitor monitor;

  /** The time of the present step. */
  long now;

  private final StepLock lock;
  private final Machine machine;
  private final Host host;
  private final Effects effects;
  private final Statistics statistics;
  private final Admission admission;
  private final Shutdown shutdown;
  private final long idleTimeout;
  private final Lane defaultLane;

  /** The wall clock when the scheduler's own was 0, as of the last tick. */
  private volatile long epoch;

  private long tickedAt;
  private long nextTickAt = Heap.NEVER;

  /** Nothing is accepted before {@link #open()}. */
  public Scheduler(PoolOptions options, String node, Machine machine, Host host) {
    this.options = options;
    this.node = node;
    this.machine = machine;
    this.host = host;
    lock = new StepLock(machine.cores);
    LongSupplier steady = machine.steadyNanos;
    long origin = steady.getAsLong();
    clock = () -> steady.getAsLong() - origin;
    epoch = machine.epochNanos.getAsLong();
    idleTimeout = MILLISECONDS.toNanos(options.getIdleTimeoutMs());
    effects = new Effects(host, () -> run(() -> {}));
    workers = new WorkerSet(host, effects, machine.cores);
    workers.setBounds(options.getMinWorkers(), options.getMaxWorkers());
    dispatcher = new Dispatcher(workers);
    queue = new WorkQueue(dispatcher);
    lanes = new Lanes(this, machine.cores, options.getSizing());
    lines = new Lines(lanes);
    statistics = new Statistics(this);
    jobs = new Lifecycle(queue, statistics, host, effects, machine.jitter);
    admission = new Admission(options, queue, workers, jobs);
    monitor = new Monitor(options, machine.cores, dispatcher, workers, lines, host, effects);
    shutdown = new Shutdown(options, queue, workers, jobs, lanes, host, effects);
    defaultLane = lanes.add(Lane.DEFAULT);
  }

  /** For a pool that stands in for a fixed one, before it opens: see {@link ArrivalOrder}. */
  public void startInOrderOfArrival(int furtherWorkers) {
    run(() -> dispatcher.order = new ArrivalOrder(workers, furtherWorkers));
  }

  public void open() {
    run(shutdown::open);
  }

  /** Whether it accepts jobs. */
  public boolean isAccepting() {
    return shutdown.isAccepting();
  }

  public boolean isNew() {
    return shutdown.isNew();
  }

  /** Whether it or its application has begun to stop. */
  public boolean isDraining() {
    return !shutdown.isOpen() && !shutdown.isNew();
  }

  public Lane defaultLane() {
    return defaultLane;
  }

  public Lane addLane(String type) {
    return step(() -> lanes.add(type));
  }

  /** Sets the lane's downstream, floor, cap and rate limit. */
  public void configure(Lane lane, TypeOptions type) {
    run(() -> lanes.configure(lane, type));
  }

  /**
   * Accepts the job, or returns why not. A refusal is counted, unless a source or store will offer
   * the job again.
   */
  public @Nullable PoolException submit(Job job) {
    Worker.noteSubmission(job);
    PoolException refusal;
    enter();
    try {
      refusal = admit(job);
    } finally {
      leave(0);
    }
    if (refusal != null && job.spec.prefetch() == null) {
      host.refused(requireNonNull(refusal.getMessage()), job.type(), job.tenant);
    }
    return refusal;
  }

  /**
   * Submits stored jobs in one step, so that no worker is woken for each. Returns the refused ones.
   */
  public <J extends Job> List<J> submitAll(List<J> all) {
    return step(() -> all.stream().filter(job -> admit(job) != null).toList());
  }

  private @Nullable PoolException admit(Job job) {
    boolean isLoaded = job.spec.prefetch() != null;
    boolean welcome = isLoaded ? shutdown.isOpen() : shutdown.isAccepting();
    PoolException refusal = welcome ? admission.admit(job, now) : shutdown.refusal();
    if (refusal == null) {
      dispatcher.order.accepted(job, false);
    } else if (!isLoaded) {
      dispatcher.refused(job, now);
      statistics.rejected++;
    }
    return refusal;
  }

  /** Counts and reports a submission that never became a job. */
  public void reject(Throwable refusal) {
    run(() -> statistics.rejected++);
    host.refused(String.valueOf(refusal.getMessage()), null, null);
  }

  /**
   * A worker's step: ends the job that it ran, if any, and leaves it with the next, asleep, or due
   * to ask again.
   */
  void next(Worker worker, boolean leaving) {
    worker.hadBadInput = worker.failure != null && BadInput.caused(worker.failure);
    enter();
    try {
      // So a job past its deadline does not start, even if the tick is late.
      jobs.fireTimers(now);
      Job ended = worker.job;
      if (ended != null) {
        finish(worker, ended);
      } else if (worker.state != Worker.State.COMING && worker.state != Worker.State.AWAY) {
        worker.dismissed = true;
        return;
      }
      Job successor = ended == null ? null : admitSuccessor(ended);
      Job job =
          !workers.mayStartJob()
              ? null
              : successor != null && dispatcher.order.passesWorkerTo(successor)
                  ? successor
                  : pick();
      if (effects.mayBlock() || (leaving && job != null)) {
        // Neither a job nor a call to wake up may wait behind a user's callback.
        workers.release(worker, now);
      } else if (job == null) {
        workers.sleep(worker, now);
        worker.dismissed = true;
      } else {
        start(worker, job);
      }
    } finally {
      leave(FEW_PREFETCHES);
    }
  }

  private @Nullable Job admitSuccessor(Job ended) {
    Job successor = ended.successor();
    if (successor == null) {
      return null;
    }
    PoolException refusal =
        shutdown.isAccepting() ? admission.admit(successor, now) : shutdown.refusal();
    if (refusal == null) {
      dispatcher.order.accepted(successor, true);
    } else {
      successor.failure = refusal;
      effects.tell(successor);
    }
    return successor;
  }

  private void start(Worker worker, Job job) {
    workers.assign(worker, job, now);
    worker.due = job;
    worker.activity = Worker.Activity.BLOCKED;
    worker.inLineSince = -1;
    monitor.started(now);
    jobs.start(job, worker, now);
  }

  private void finish(Worker worker, Job job) {
    Object result = worker.result;
    Throwable failure = worker.failure;
    worker.result = null;
    worker.failure = null;
    worker.finished = job;
    worker.ran = now - worker.since;

    monitor.finished(worker, now);
    workers.release(worker, now);
    jobs.finish(job, worker, result, failure, now);
  }

  private @Nullable Job pick() {
    while (true) {
      dispatcher.open(now);
      Job job = dispatcher.next(now);
      if (job != null && shutdown.isOpen() && jobs.postpone(job, now)) {
        continue;
      } else if (job == null || !Deadlines.isTooLate(job, now)) {
        return job;
      }
      job.spec.lane().shed(job, now);
      jobs.fail(
          job,
          PoolException.Reason.DEADLINE,
          "not started, since too little of deadlineMs (" + job.spec.deadlineMs() + ") was left",
          now);
    }
  }

  /** Also finds a stored job while it runs. */
  public boolean cancel(String id) {
    return step(
        () -> {
          Job running =
              workers
                  .busyJobs()
                  .filter(job -> id.equals(job.id) && !job.isSettled())
                  .findAny()
                  .orElse(null);
          return jobs.cancel(running != null ? running : jobs.index.find(id), true, now);
        });
  }

  public Optional<TaskStatus> status(String id) {
    return step(() -> Optional.ofNullable(jobs.index.find(id)).map(job -> job.status(now)));
  }

  /** Cancels and returns the job that would start next, limits aside. */
  public Optional<Job> removeNext() {
    return step(
        () ->
            Stream.concat(
                    Stream.ofNullable(dispatcher.next(now)),
                    dispatcher.usedLanes.stream()
                        .filter(lane -> lane.ready > 0)
                        .map(
                            lane -> requireNonNullElse(lane.tenants.next(), lane.tenants.oldest())))
                .findFirst()
                .filter(job -> jobs.cancel(job, false, now)));
  }

  /** Cancels one waiting job with this very body. */
  @SuppressWarnings("ReferenceEquality") // equals() would be user code under the lock.
  public boolean removeByBody(Object body) {
    return step(
        () ->
            queue.allJobs().stream()
                .anyMatch(job -> job.body() == body && jobs.cancel(job, false, now)));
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
    run(() -> statistics.stored = stored);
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
          String reason = "resized to " + workers.min() + ".." + workers.max();
          lanes.all().forEach(lane -> lanes.applyBounds(lane, reason));
        });
  }

  /** A pool that is stopping cannot be paused. */
  public void setPaused(boolean paused) {
    run(() -> workers.paused = paused && !isDraining());
  }

  /** On this node alone. */
  public void override(Overrides.Change change) {
    run(() -> lanes.override(change.type(), lanes.overridesOf(change.type()).after(change)));
  }

  /** Takes over those of a store, for all types. */
  public void override(Map<String, Overrides> all) {
    run(() -> lanes.overrideAll(all));
  }

  public Overrides overridesOf(String type) {
    return step(() -> lanes.overridesOf(type));
  }

  /** The names that an operator has used, and that no type or downstream has. */
  public List<String> overridesOfNoType() {
    return step(lanes::overridesOfNoType);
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

  /** Gives a sleeping worker a turn, for a job that it will submit itself. False if none sleeps. */
  public boolean wakeWorker() {
    return step(() -> workers.wakeOne(now));
  }

  public void workerFailed(String cause) {
    run(() -> workers.startFailed(cause, now));
  }

  public void workerEnded() {
    run(workers::ended);
  }

  public int minWorkers() {
    return step(workers::min);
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
    long began = step(() -> monitor.nextLookAt() <= now ? now : -1);
    boolean looks = began >= 0;
    if (looks) {
      Guard.run(census);
    }
    run(
        () -> {
          long wallClock = machine.epochNanos.getAsLong();
          // Only a real change counts, so that the times shown for a task do not jitter.
          epoch = Math.abs(wallClock - now - epoch) > 100_000_000 ? wallClock - now : epoch;
          tickedAt = now;
          nextTickAt = Heap.NEVER;
          jobs.fireTimers(now);
          workers.tick(now);

          if (looks) {
            monitor.look(workers.busyWorkers(), began, wallClock, now);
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
    return step(() -> statistics.snapshot(shutdown.state(), admission.queued(now), withTypes, now));
  }

  public PoolStats.Type stats(Lane lane) {
    return step(() -> statistics.snapshot(lane, now));
  }

  public Evidence evidence(Lane lane) {
    return step(() -> Explanations.evidence(lane.downstream, lane, now));
  }

  /** Empty unless a downstream has that name. */
  public Optional<Evidence> evidence(String downstream) {
    return step(
        () ->
            Optional.ofNullable(lanes.downstream(downstream))
                .map(found -> Explanations.evidence(found, null, now)));
  }

  /** Empty unless types share a downstream of that name. */
  public Optional<PoolStats.Downstream> stats(String downstream) {
    return step(
        () ->
            Optional.ofNullable(lanes.downstream(downstream))
                .filter(Downstream::isShared)
                .map(found -> Explanations.snapshot(found, this, now)));
  }

  /** The running jobs as they were last seen, and those that no further worker would help. */
  public record Crowd(int running, int inLineOrComputing) {}

  /** Empty while no job waits. */
  public Crowd crowd() {
    return step(
        () ->
            Monitor.crowd(
                admission.queued(now) > 0 ? workers.busyWorkers() : List.of(), machine.cores));
  }

  /** Closes the interval that rates and times cover. */
  public void endInterval() {
    run(() -> statistics.endInterval(now));
  }

  public List<RunningTask> running() {
    List<Supplier<RunningTask>> tasks =
        step(
            () ->
                workers.busyWorkers().stream()
                    .map(worker -> worker.describe(now, worker.stuck))
                    .toList());
    return tasks.stream().map(Supplier::get).toList();
  }

  Instant toInstant(long time) {
    return Instant.ofEpochMilli(Math.floorDiv(epoch + time, 1_000_000));
  }

  /** Within a step: does the work once the lock is free, and then the rest in a step of its own. */
  void offLock(Runnable work, Runnable then) {
    effects.callLast(
        () -> {
          work.run();
          run(then);
        });
  }

  void run(Runnable operation) {
    step(
        () -> {
          operation.run();
          return true;
        });
  }

  <T> T step(Supplier<T> operation) {
    enter();
    try {
      return operation.get();
    } finally {
      leave(Integer.MAX_VALUE);
    }
  }

  @SuppressWarnings("LockNotBeforeTry") // Every caller follows it with try and leave().
  private void enter() {
    lock.lock();
    now = Math.max(now, clock.getAsLong());
  }

  /** Draws the consequences of a step: workers to wake or start, room to offer, the next tick. */
  private void leave(int prefetches) {
    try {
      if (!shutdown.isNew()) {
        shutdown.proceed(now);
        dispatcher.open(now);
        int runnable = dispatcher.runnable(now);
        workers.summon(
            runnable, shutdown.isAccepting() ? Math.max(workers.min(), monitor.standby) : 0, now);
        admission.callPrefetches(prefetches, shutdown.isOpen(), effects, now);
        askForTick(runnable);
      }
    } catch (Throwable error) {
      // The step itself is done, so its caller must hear that. The next step tries again.
      Guard.log(error);
    }
    effects.unlockAndRun(lock);
  }

  private void askForTick(int runnable) {
    long period = runnable > 0 ? Math.min(idleTimeout, WorkerSet.PATIENCE) : idleTimeout;
    long due = tickedAt + period;
    due = Math.min(due, Math.min(jobs.timers.firstKey(), dispatcher.nextOpeningAt()));
    due = Math.min(due, Math.min(monitor.nextLookAt(), shutdown.nextTickAt(tickedAt)));
    if (due < nextTickAt && !shutdown.hasEnded()) {
      effects.call(host::rearmTimer);
      nextTickAt = due;
    }
  }
}
