package dev.tidepool.core;

import static java.util.Objects.requireNonNull;

import dev.tidepool.api.PoolException;
import dev.tidepool.api.PoolOptions;
import dev.tidepool.api.PoolStats;
import dev.tidepool.api.RunningTask;
import dev.tidepool.api.TaskStatus;
import dev.tidepool.api.TypeOptions;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A pool without threads or timers of its own, safe on any thread.
 *
 * <p>One lock owns all state. Each operation is one step under it, and whatever calls out, to user
 * code or the {@link Host}, is collected in {@link Effects} and done after it. Two invariants hold
 * after every step:
 *
 * <ol>
 *   <li>Workers never exceed the maximum: see {@link Crew}. When it is lowered, those above it
 *       leave as their jobs finish.
 *   <li>Every accepted job gets exactly one outcome: see {@link Lifecycle}. None is stranded, since
 *       every step ends by summoning a worker for each job that could run.
 * </ol>
 */
public final class PoolCore extends Padded {
  /** First, so that its padding comes to lie behind this object, which every submitter reads. */
  private final Inbox inbox = new Inbox();

  private final ReentrantLock lock = new ReentrantLock();
  final PoolState state;
  private final Host host;
  final LongSupplier clock;
  private final long origin;

  /**
   * The clock counts nanoseconds, and the jitter is from 0 to 1. Nothing is accepted before {@link
   * #open()}.
   */
  public PoolCore(
      PoolOptions options,
      String node,
      int cores,
      LongSupplier clock,
      DoubleSupplier jitter,
      Host host) {
    this.host = host;
    this.clock = clock;
    origin = clock.getAsLong();
    state = new PoolState(options, node, cores, jitter, host, inbox);
  }

  public void open() {
    run(state::open);
  }

  public boolean isOpen() {
    return step(state::isOpen);
  }

  public Lane addLane(String type, TypeOptions options) {
    Lane lane = new Lane(type, options);
    run(() -> state.queue.addLane(lane));
    return lane;
  }

  /** Accepts the job, or counts it as rejected and returns why. */
  public @Nullable PoolException submit(Job job) {
    if (job.controls == null && inbox.offer(job)) {
      return null;
    }
    PoolException refusal;
    enter();
    try {
      state.collectInbox();
      refusal = state.admit(job);
      if (refusal != null) {
        state.queue.laneOf(job).rejected++;
      }
    } finally {
      leave();
    }
    if (refusal != null) {
      host.report(
          new PoolEvent(
              PoolEvent.Kind.REJECTED,
              requireNonNull(refusal.getMessage()),
              Map.of("type", job.type())));
    }
    return refusal;
  }

  /** Counts and reports a submission that never became a job. */
  public void reject(String reason) {
    run(() -> state.jobs.malformed++);
    host.report(new PoolEvent(PoolEvent.Kind.REJECTED, reason, Map.of()));
  }

  /** Like {@link #submit}, for a loader, which keeps what is refused and offers it again. */
  public @Nullable PoolException offer(Job job) {
    return step(() -> Optional.ofNullable(state.admit(job))).orElse(null);
  }

  /** The first call of a woken worker. Null sends it back to sleep. */
  @Nullable Job take(Worker worker) {
    enter();
    try {
      state.crew.arrived();
      return state.take(worker);
    } finally {
      leave();
    }
  }

  /** The hot path. Between quick plain jobs it spares the clock and the rebalancing. */
  @Nullable Job finishAndTake(Worker worker, @Nullable Object result, @Nullable Throwable failure) {
    boolean routine = false;
    lock.lock();
    try {
      Job finished = requireNonNull(worker.job);
      if (worker.sampledNanos >= 0 || !state.isClockFresh()) {
        state.advance(clock.getAsLong() - origin);
      }
      state.finish(worker, result, failure);
      Job next = state.take(worker);
      routine = next != null && state.isRoutine(finished, next);
      return next;
    } finally {
      if (routine) {
        state.effects.unlockAndRun(lock, null);
      } else {
        leave();
      }
    }
  }

  public boolean cancel(Job job, boolean evenIfRunning) {
    return step(() -> state.cancel(job, evenIfRunning, "the task was cancelled"));
  }

  /** Finds a job with options anywhere, and one without only while it runs. */
  public boolean cancel(String id) {
    return step(
        () ->
            Optional.ofNullable(state.jobs.ledger.find(id))
                .or(
                    () ->
                        state.crew.busyWorkers().stream()
                            .map(worker -> requireNonNull(worker.job))
                            .filter(job -> job.id().equals(id))
                            .findAny())
                .map(job -> state.cancel(job, true, "the task was cancelled"))
                .orElse(false));
  }

  public Optional<TaskStatus> status(String id) {
    return step(() -> Optional.ofNullable(state.jobs.status(id, state.now)));
  }

  /** Cancels and returns the job that would start next. */
  public Optional<Job> removeNext() {
    return step(() -> Optional.ofNullable(state.queue.next(state.now)).filter(this::remove));
  }

  /** Cancels one waiting job with this very body. */
  @SuppressWarnings("ReferenceEquality") // equals() would be user code under the lock.
  public boolean removeByBody(Object body) {
    return step(
        () ->
            state.queue.allJobs().stream()
                .filter(job -> job.body() == body)
                .findFirst()
                .map(this::remove)
                .orElse(false));
  }

  private boolean remove(Job job) {
    return state.cancel(job, false, "the task was removed from the queue");
  }

  public int clear() {
    return step(
        () -> state.dropWaiting(PoolException.Reason.CANCELLED, "the queue was cleared").size());
  }

  public int queued() {
    return step(state::queued);
  }

  /**
   * How many jobs a loader should add now. Unless it is to top up, that is 0 above the low mark.
   */
  public int roomToLoad(boolean topUp) {
    return step(() -> state.roomToLoad(topUp));
  }

  /** Calls the loader once, as soon as there is room to load. */
  public void whenHungry(Runnable loader) {
    run(() -> state.whenHungry(loader));
  }

  /** Returns a stored job to its store. */
  public void handBack(Job job, boolean evenIfRunning) {
    run(() -> state.handBack(job, evenIfRunning));
  }

  /** How many more jobs of this lane would start at once; -1 if the pool is paused or closed. */
  public int spare(Lane lane) {
    return step(() -> state.spare(lane));
  }

  public void setBacklogged(Lane lane, boolean backlogged) {
    run(() -> lane.backlogged = backlogged);
  }

  public void setStored(PoolStats.Stored stored) {
    run(() -> state.tally.stored = stored);
  }

  /** Changes both bounds in one step; null keeps one. A bad pair throws and changes nothing. */
  public void resize(@Nullable Object minWorkers, @Nullable Object maxWorkers) {
    run(
        () -> {
          PoolOptions bounds =
              new PoolOptions(
                  new JsonObject()
                      .put("minWorkers", Objects.requireNonNullElse(minWorkers, state.crew.min))
                      .put("maxWorkers", Objects.requireNonNullElse(maxWorkers, state.crew.max)));
          state.crew.min = bounds.getMinWorkers();
          state.crew.max = bounds.getMaxWorkers();
          state.crew.retireOverMax();
          state.regulator.boundsChanged();
        });
  }

  /** A closing pool cannot be paused. */
  public void setPaused(boolean paused) {
    run(() -> state.paused = paused && state.isOpen());
  }

  /** Stops admission and starts the drain. */
  public void close() {
    run(state::close);
  }

  /** Closes without a drain, and returns the jobs that were waiting. */
  public List<Job> closeNow() {
    return step(
        () -> {
          state.close();
          return state.abortDrain();
        });
  }

  /** If true, start a worker and then call {@link #workerStarted} or {@link #workerFailed}. */
  public boolean beginWorkerStart() {
    return step(state.crew::beginStart);
  }

  public void workerStarted(Worker worker) {
    run(() -> state.crew.started(worker, state.now));
  }

  public void workerFailed(Throwable cause) {
    String text = cause.toString();
    run(() -> state.crew.startFailed(text, state.now));
  }

  /** Whether no worker is being started or ended. */
  public boolean areWorkersSettled() {
    return step(state.crew::isSettled);
  }

  public void workerEnded() {
    run(state.crew::ended);
  }

  /** Moves the limit and retires sleepers. */
  public void tick(Census census) {
    run(() -> state.tick(census));
  }

  public long nanosUntilTick() {
    return step(() -> state.nextTickAt - state.now);
  }

  public PoolStats stats() {
    return step(state::stats);
  }

  /** Like {@link #stats}, but first closes the interval that rates and times cover. */
  public PoolStats endInterval() {
    return step(
        () -> {
          state.tally.endInterval(state.now);
          return state.stats();
        });
  }

  public List<RunningTask> running() {
    return step(
            () ->
                state.crew.busyWorkers().stream()
                    .map(worker -> worker.describe(state.now, worker.stuck))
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

  private <T> T step(Supplier<T> operation) {
    enter();
    try {
      state.collectInbox();
      return operation.get();
    } finally {
      leave();
    }
  }

  @SuppressWarnings("LockNotBeforeTry") // Every caller follows it with try and leave().
  private void enter() {
    long now = clock.getAsLong() - origin;
    lock.lock();
    try {
      state.advance(now);
    } catch (Throwable failure) {
      lock.unlock();
      throw failure;
    }
  }

  private void leave() {
    Runnable afterwards = null;
    try {
      afterwards = state.rebalance();
    } finally {
      state.effects.unlockAndRun(lock, afterwards);
    }
  }
}
